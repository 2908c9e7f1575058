"""Words that share one place in a sentence, as in "a red/blue ball".

A model that has not met the sign reads the sentence with the first word alone. The others are translated by
themselves, and follow that word's translation.
"""

from collections.abc import Iterable, Mapping

import regex

from nmt.formats.documents.units import Unit
from nmt.text.conventions import Conventions
from nmt.text.tokens import find_tokens
from nmt.translation.results import Rendering

Alternatives = Mapping[str, Rendering]  # by the word

ALTERNATIVE = regex.compile(r"([/&+])(?<=[\p{L}\p{M}].)([\p{L}\p{M}]++(?:[-'’][\p{L}\p{M}]++)*+)")


def alternatives_in(units: Iterable[Unit], source: Conventions) -> list[str]:
    """Each word that is one, once. The parts of a path are none."""
    words = []
    for text in (part for unit in units for part in unit.parts if isinstance(part, str)):
        if ("/" in text or "&" in text or "+" in text) and ALTERNATIVE.search(text):
            for token in find_tokens(text, source.spelling, source.is_word):
                found = token.is_sign and ALTERNATIVE.match(text, token.start)
                if found and token.end == found.end(1) and not source.has_sign(found[1]):
                    words.append(found[2])
    return list(dict.fromkeys(words))
