"""What earlier releases stored, converted to today's shape as it is read. No other module knows of those formats.

Version 1 of a corpus or a model has one direction, and no list of them. Version 2 of a model never has
hashed words, so it reads as it is.
"""

import json
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import regex
from pydantic import TypeAdapter

from nmt.files import member
from nmt.store.directions import Entry, Facts, with_suffix
from nmt.store.model import PREDICTABLE, Arrays
from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import Direction, capitalises_nouns, is_chinese_or_japanese, scripts_of
from nmt.text.learning import main_scripts
from nmt.tokenizer import BOS, DESCRIPTION, Tokenizer

_CONVENTIONS_FILE = "conventions.json"
EARLIER_FILES = [_CONVENTIONS_FILE]  # that nmt made in a model's folder, and so may delete
_STOP = regex.compile(r" ?\p{Sentence_Terminal}")


def corpus_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest["format_version"] > 1:
        return manifest
    only = {
        "src": manifest["source_language"],
        "tgt": manifest["target_language"],
        "pairs": manifest["pairs"],
    }
    return manifest | {"directions": [only], "mono": {}}


def training_state(state: dict[str, Any]) -> dict[str, Any]:
    """A run that names no precision trained in float32, unless it scaled its loss."""
    learner = {"precision": "float16" if state["learner"]["scaler"] else "float32", **state["learner"]}
    return {"back_translated": {}, "distilled": {}, **state, "learner": learner}


def model_directions(
    folder: Path, description: dict[str, Any], tokenizer: Tokenizer, weights: Arrays, shortlist: Arrays
) -> tuple[list[Entry], Arrays] | None:
    """The entries and the arrays that the folder would have today. None if it has them."""
    if description["format_version"] > 1:
        return None
    saved = json.loads(member(folder, f"tokenizer/{DESCRIPTION}").read_bytes())
    languages, predictable = (
        Direction(saved["source_language"], saved["target_language"]),
        weights[PREDICTABLE],
    )
    stored = None
    if _CONVENTIONS_FILE in description["sha256"]:
        content = member(folder, _CONVENTIONS_FILE).read_bytes()
        stored = TypeAdapter(tuple[Conventions, Conventions]).validate_json(content)
    entry = Entry(
        languages=languages,
        start_token=BOS,
        conventions=whole_conventions(stored, languages, tokenizer, predictable, shortlist),
        **Facts.model_validate(description["facts"]).model_dump(
            include={"pairs", "longest_source", "length_ratio"}
        ),
    )
    read = _guessed_read(tokenizer, predictable, shortlist)
    return [entry], with_suffix({**shortlist, "predictable": predictable, "read": read}, languages)


def _guessed_read(tokenizer: Tokenizer, predictable: np.ndarray, shortlist: Arrays) -> np.ndarray:
    """A joint vocabulary holds the target language too. The shortlist knows which of those pieces were also read."""
    if not tokenizer.joint:
        return np.ones(len(tokenizer.source), bool)
    return ~predictable | (shortlist["strengths"][:, 0] > 0) if "strengths" in shortlist else ~predictable


def whole_conventions(
    stored: tuple[Conventions, Conventions] | None,
    languages: Direction,
    tokenizer: Tokenizer,
    predictable: np.ndarray,
    shortlist: Arrays,
) -> tuple[Conventions, Conventions]:
    """What a model did not store is guessed from its vocabulary."""
    if stored and stored[0].signs is not None:
        return stored
    sources, targets = (
        [side.spelling(piece).decode("utf-8", "ignore") for piece in range(len(side))]
        for side in (tokenizer.source, tokenizer.target)
    )
    common = shortlist.get("common", np.zeros(0, int)).ravel()[:20].tolist()
    commonest = [targets[piece] for piece in common if piece in range(len(targets))]
    targets = list(compress(targets, predictable))
    source, target = stored or (
        _guessed_conventions(sources, commonest, languages.source),
        _guessed_conventions(targets, commonest, languages.target),
    )
    return _with_guessed_signs(source, sources), _with_guessed_signs(target, targets)


def _guessed_conventions(pieces: Sequence[str], commonest: Sequence[str], language: str) -> Conventions:
    """For a model that stored none, from its vocabulary and its commonest target pieces."""
    words = [word for piece in pieces if WORD.fullmatch(word := piece.strip()) and piece != word.lower()]
    if not capitalises_nouns(language):
        words.sort(key=lambda word: not word.islower())
    scripts = main_scripts(pieces)
    scripts = sorted(scripts_of(language).intersection(scripts)) or scripts
    has_case = not {"LATIN", "CYRILLIC", "GREEK", "ARMENIAN"}.isdisjoint(scripts)
    stop = next((piece for piece in commonest if _STOP.fullmatch(piece)), "")
    if stop:  # it is the target's, and may be of another script
        stop = stop[:-1] + ("。" if is_chinese_or_japanese(language) else "." if has_case else "")
    return Conventions(
        language=language,
        words=words,
        scripts=scripts,
        capitalises=has_case and any(map(str.istitle, words)),
        stop=stop,
        complete=False,
    )


def _with_guessed_signs(conventions: Conventions, pieces: Sequence[str]) -> Conventions:
    """For conventions that were stored without their signs. The vocabulary may be that of both languages."""
    present = set("".join(pieces))
    own = "，。？！：；（）“”、" if is_chinese_or_japanese(conventions.language) else ""
    own += "،؛؟" if "ARABIC" in conventions.scripts else ""
    usual = ",.'\"-?!:()"
    signs = "".join(sign for sign in own + usual + conventions.stop.strip() if sign in present)
    commonest = [word for word in conventions.words if word in conventions.function_words]
    letters = [word for word in commonest if conventions.complete and regex.match(r"\p{S}", word)]
    if "apos" in conventions.forms:  # Moses' tokenizer escapes the apostrophe
        letters.append("&apos;")
    spelling = [shape.format(sign) for sign in letters for shape in ("a{}", "{}a", "a{}a")]
    return conventions.model_copy(update={"signs": signs, "spelling": spelling})
