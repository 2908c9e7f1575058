"""Learning a tokenizer from a bounded, seeded sample of the training text."""

import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, compress, filterfalse
from operator import methodcaller
from pathlib import Path

import numpy as np
import sentencepiece

from nmt.errors import NmtError, did_you_mean
from nmt.tokenizer import BOS, EOS, KINDS, PAD, UNK, Tokenizer, Vocabulary
from nmt.tokenizer.vocabulary import (
    SPACE_MARK,
    SPECIAL_PIECES,
    SubwordVocabulary,
    WordVocabulary,
    split_words,
)

SAMPLE_BYTES = 24_000_000
SAMPLE_LINE_CHARS = 1_000  # SentencePiece skips lines of over 4,192 bytes

_RESERVED_IDS = len(SPECIAL_PIECES) + 256
_SEVERAL = -1  # in place of a pair's number
_ALPHABET_SIZE = 128
_NEVER_LEARNED = SPACE_MARK + "\u2585"  # SentencePiece's own marks for a space and for a rare character
_TRAINING_THREADS = 4  # unigram's sums, and so its pieces, depend on this number: it is not the core count


def check_tokenizer_settings(kind: str, vocab_size: int | None) -> None:
    if kind not in KINDS:
        raise NmtError(f"'{kind}' is not a kind of tokenizer.", did_you_mean(kind, KINDS), option="tokenizer")
    reserved = len(SPECIAL_PIECES) if kind == "word" else _RESERVED_IDS
    minimum = reserved + 2
    if vocab_size is not None and vocab_size < minimum:
        raise NmtError(
            f"{vocab_size} is too small: the minimum is {minimum}, since a {kind} vocabulary reserves {reserved} ids.",
            option="vocab_size",
        )


def sample_lines(paths: list[Path], count: int, seed: int, samples: int = 1) -> list[list[str]]:
    """The same random lines of each file of `count` lines. So many `samples` hold about SAMPLE_BYTES at most."""
    share = SAMPLE_BYTES / samples / sum(path.stat().st_size for path in paths)
    chosen = (np.random.default_rng(seed).random(count) < share).tobytes()
    sides = []
    for path in paths:
        with path.open("rb") as file:
            sides.append([line[:-1].decode() for line in compress(file, chosen)])
    return sides


def train_tokenizer(
    sources: list[str], targets: list[str], *, kind: str = "bpe", vocab_size: int = 8000, joint: bool = True
) -> Tokenizer:
    """Learn from normalised text. `vocab_size` is a ceiling for each vocabulary."""
    check_tokenizer_settings(kind, vocab_size)
    vocabularies: list[Vocabulary] = [
        _train_words(texts, vocab_size) if kind == "word" else _train_subwords(texts, kind, vocab_size)
        for texts in ([sources + targets] if joint else [sources, targets])
    ]
    return Tokenizer(kind, vocabularies[0], vocabularies[-1])


def without_private_pieces(tokenizer: Tokenizer, sources: list[str], targets: list[str]) -> Tokenizer:
    """Take out each piece of several characters that only one of the different pairs shows.

    A vocabulary travels with its model, and such a piece may be a name or a password.
    """
    pairs = dict.fromkeys(zip(sources, targets, strict=True))
    split = split_words if tokenizer.kind == "word" else methodcaller("split", " ")
    owners = _owners((split(f"{source} {target}"), number) for number, (source, target) in enumerate(pairs))
    if tokenizer.kind != "word":
        pieces = [
            side.spelling(token)
            for side in (tokenizer.source, tokenizer.target)
            for token in range(len(side))
        ]
        texts = {piece.decode(errors="ignore") for piece in pieces}
        prefixes = {text[:end] for text in texts for end in range(2, len(text) + 1)}
        owners = _owners((_parts(f" {word}", prefixes), owner) for word, owner in owners.items())

    def is_kept(piece: str) -> bool:
        return len(piece.strip()) <= 1 or owners.get(piece) == _SEVERAL

    source = tokenizer.source.keeping(is_kept)
    target = source if tokenizer.joint else tokenizer.target.keeping(is_kept)
    return Tokenizer(tokenizer.kind, source, target)


def _owners(groups: Iterable[tuple[Iterable[str], int]]) -> dict[str, int]:
    """From texts and the pair that shows them: for each text, its one pair or _SEVERAL."""
    owners: dict[str, int] = {}
    shared: set[str] = set()  # most of any text, and quick to pass over
    for texts, owner in groups:
        for text in filterfalse(shared.__contains__, texts):
            if owners.setdefault(text, owner) != owner or owner == _SEVERAL:
                owners[text] = _SEVERAL
                shared.add(text)
    return owners


def _parts(word: str, prefixes: set[str]) -> Iterator[str]:
    """The parts of a word, of two characters or more, with which some piece begins."""
    for start in range(len(word) - 1):
        for end in range(start + 2, len(word) + 1):
            if (part := word[start:end]) not in prefixes:
                break
            yield part


def _train_words(texts: list[str], vocab_size: int) -> WordVocabulary:
    counts = Counter(chain.from_iterable(map(split_words, texts)))
    return WordVocabulary.of([word for word, _ in counts.most_common(vocab_size - len(SPECIAL_PIECES))])


def _train_subwords(texts: list[str], kind: str, vocab_size: int) -> SubwordVocabulary:
    texts = [text[:SAMPLE_LINE_CHARS] for text in texts]
    room = vocab_size - _RESERVED_IDS - 1  # the space always has a piece
    # An alphabet fits whole. Thousands of Chinese characters would leave no room for longer pieces,
    # so they get half of it, and the rarest are spelled in bytes.
    most_characters = room if kind == "char" else max(room // 2, min(room, _ALPHABET_SIZE))
    left_out = re.compile(f"[{re.escape(_NEVER_LEARNED + _rare_characters(texts, most_characters))}]")
    learnable = [text for text in (left_out.sub(" ", text) for text in texts) if not text.isspace()]
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(learnable or ["."]),  # SentencePiece needs at least one character
        model_writer=model,
        model_type=kind,
        vocab_size=vocab_size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=True,
        normalization_rule_name="identity",  # the default, NFKC, turns ，？！ into ASCII for good
        pad_id=PAD,
        unk_id=UNK,
        bos_id=BOS,
        eos_id=EOS,
        num_threads=_TRAINING_THREADS,
        minloglevel=2,
    )
    return SubwordVocabulary(model.getvalue())


def _rare_characters(texts: list[str], keep: int) -> str:
    """The characters of `texts` other than the space and the `keep` commonest."""
    counts = Counter(chain.from_iterable(texts))
    ranked = [character for character, _ in counts.most_common() if character != " "]
    return "".join(ranked[keep:])
