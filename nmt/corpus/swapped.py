"""A warning for text that is not in the language it is said to be in."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from nmt.corpus.pairs import Pair
from nmt.languages import base_language, scripts_of

log = logging.getLogger(__name__)

_ENGLISH = re.compile(
    r"\b(the|and|you|your|with|this|that|are|have|she|they|what|it|(?-i:I) [a-z]+|(?-i:I)'(m|ll|ve))\b",
    re.IGNORECASE,
)


def warn_if_swapped(sample: Sequence[Pair], src: str, tgt: str, mend: str) -> None:
    sources, targets = [pair.source[:80] for pair in sample], [pair.target[:80] for pair in sample]
    misfits = [_misfits(sources, src), _misfits(targets, tgt)]
    fits_swapped = not _misfits(sources, tgt) and not _misfits(targets, src)
    if (any(misfits) and fits_swapped) or _english_is_opposite(sources, targets, src, tgt):
        log.warning(
            "%s: the two sides look swapped: %r is read as %s, and %r as %s. %s",
            *(sample[0].origin, sources[0], src, targets[0], tgt, mend),
        )
    elif any(misfits):
        texts, code = (sources, src) if misfits[0] else (targets, tgt)
        log.warning(
            "%s: the text read as %s, such as %r, is not in that language's script. "
            "Check --src, --tgt, --columns and --encoding.",
            *(sample[0].origin, code, texts[0]),
        )


def _misfits(texts: Sequence[str], code: str) -> bool:
    """Whether too few letters belong to the language. Any language may quote names in Latin letters."""
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(texts)).items():
        if character.isalpha():
            scripts[unicodedata.name(character, "").partition(" ")[0]] += count
    expected = scripts_of(code)
    least_share = 0.5 if expected == {"LATIN"} else 0.05
    return bool(expected) and sum(scripts[script] for script in expected) < least_share * scripts.total()


def _english_is_opposite(sources: Sequence[str], targets: Sequence[str], src: str, tgt: str) -> bool:
    """Scripts cannot tell English from German; its commonest words can."""
    if (base_language(src) == "en") == (base_language(tgt) == "en"):
        return False
    in_sources, in_targets = (sum(1 for text in side if _ENGLISH.search(text)) for side in (sources, targets))
    own, other = (in_sources, in_targets) if base_language(src) == "en" else (in_targets, in_sources)
    return other >= max(2, 0.1 * len(sources), 5 * own)
