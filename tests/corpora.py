"""Small corpora, written into the current folder and read back."""

import re
from contextlib import contextmanager
from functools import cache
from itertools import permutations
from pathlib import Path

import pytest

from nmt.corpus.demo import SentenceWriter
from nmt.corpus.options import PrepareOptions
from nmt.corpus.pipeline import prepare_corpus
from nmt.corpus.sources import read_corpus
from nmt.errors import NmtError, as_flag
from nmt.functions import _options

PAIRS = [("The lamp is on.", "Die Lampe ist an."), ("You are late.", "Du bist spät.")]
ENGLISH, GERMAN = ("".join(pair[side] + "\n" for pair in PAIRS) for side in (0, 1))


@cache
def sentence_pairs():
    """600 pairs of the demo's grammar, for far less work than the whole demo."""
    writer = SentenceWriter(seed=1)
    return [writer.sentence() for _ in range(600)]


@contextmanager
def refused(pattern):
    """Expect an error whose message, as the command line words it, has this pattern."""
    with pytest.raises(NmtError) as raised:
        yield
    assert re.search(pattern, raised.value.worded(as_flag)), raised.value


def rows(pattern):
    return "".join(pattern.format(en=en, de=de, n=n) + "\n" for n, (en, de) in enumerate(PAIRS, 1))


def read(spec, content=None, src="en", tgt="de", **options):
    if content is not None:
        Path(spec).write_bytes(content.encode() if isinstance(content, str) else content)
    return [pair[:2] for pair in read_corpus(spec, src, tgt, **options)]


def memory(*units, prolog=""):
    variants = (
        "".join(f'<tuv xml:lang="{k}"><seg>{v}</seg></tuv>' for k, v in unit.items()) for unit in units
    )
    return f"{prolog}<tmx><body>{''.join(f'<tu>{unit}</tu>' for unit in variants)}</body></tmx>"


def write(name, pairs):
    for side, language in enumerate(("en", "de")):
        Path(f"{name}.{language}").write_bytes("".join(f"{pair[side]}\n" for pair in pairs).encode())
    return name


def prepare(*corpora, out="out", src="en", tgt="de", **options):
    flags = {"corpora": corpora, "out": out, "src": src, "tgt": tgt, **options}
    return prepare_corpus(_options(PrepareOptions, flags))


WORDS = {
    "en": ["dog", "cat", "house", "tree", "water", "bread", "night", "road", "hand", "stone", "fire", "bird"],
    "ru": [
        "собака",
        "кошка",
        "дом",
        "дерево",
        "вода",
        "хлеб",
        "ночь",
        "дорога",
        "рука",
        "камень",
        "огонь",
        "птица",
    ],
    "el": [
        "σκύλος",
        "γάτα",
        "σπίτι",
        "δέντρο",
        "νερό",
        "ψωμί",
        "νύχτα",
        "δρόμος",
        "χέρι",
        "πέτρα",
        "φωτιά",
        "πουλί",
    ],
}


def word_for_word(language, numbers):
    """The numbered sentences of a text in three scripts, which a tiny model learns in seconds."""
    sentences = list(permutations(WORDS[language], 3))
    return [" ".join(sentences[number * 577 % len(sentences)]) for number in numbers]


def write_words(name, languages, numbers):
    for language in languages.split():
        lines = word_for_word(language, numbers)
        Path(f"{name}.{language}").write_bytes("".join(f"{line}\n" for line in lines).encode())
    return str(name)
