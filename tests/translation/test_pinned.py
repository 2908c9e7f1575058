"""Stored models still give what release 9f7e2c2 gave. Its wrong closing marks and its ẞ are not pinned."""

import json
from pathlib import Path

import pytest

from nmt import Translator

STORED = Path(__file__).parents[1] / "stored"
PINNED = json.loads(Path(__file__).with_name("pinned.json").read_bytes())


@pytest.mark.parametrize("model", PINNED)
def test_the_pinned_translations_are_unchanged(model):
    translator = Translator.load(STORED / model, device="cpu")
    for mode, expected in PINNED[model].items():
        found = translator.translate(list(expected), verbatim=mode == "verbatim")
        assert {each.source: each.text for each in found} == expected
