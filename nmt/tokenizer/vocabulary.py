"""One language's text to ids and back, by subwords or by whole words."""

import codecs
import hashlib
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import sentencepiece

PAD, UNK, BOS, EOS = 0, 1, 2, 3
SPECIAL_PIECES = ("<pad>", "<unk>", "<s>", "</s>")
SPACE_MARK = "▁"
# What stands for a protected span. Normalised text never holds these, and every subword vocabulary has their bytes.
SYMBOLS = "\x02\x03\x04\x05\x06\x07"
# Bytes that normalised text never holds either. As the decoder's first input, each asks for one target language.
_START_BYTES = [*range(0x0E, 0x1C), 0xC0, 0xC1, *range(0xF5, 0x100)]
MOST_LANGUAGES = 1 + len(_START_BYTES)  # the first has BOS

_SPECIAL_SPELLINGS = (b"", b" <unk>", b"", b"")


class Vocabulary(ABC):
    """Takes normalised text, adds no BOS or EOS, and may be shared between threads."""

    def __init__(self, pieces: Sequence[str], spellings: Sequence[bytes]) -> None:
        """Both arguments start after the special ids. A spelling is the UTF-8 that an id stands for."""
        self._pieces = [*SPECIAL_PIECES, *pieces]
        self._spellings = [*_SPECIAL_SPELLINGS, *spellings]
        self.symbols: list[int] = []  # the ids of SYMBOLS, where there are any
        self.byte_ids: list[int] = []  # the id of each byte, likewise
        self.start_tokens = [BOS]  # the decoder's first input, for each target language in turn

    def __len__(self) -> int:
        return len(self._pieces)

    def encode(self, text: str) -> list[int]:
        return self.encode_batch([text])[0]

    def encode_with_symbols(self, text: str, ids_of: Mapping[str, int]) -> tuple[list[int], list[str]]:
        """Ids and their surfaces. A symbol is one id, with no piece for the space before it."""
        ids: list[int] = []
        surfaces: list[str] = []
        for token, surface in zip(self.encode(text), self.surfaces(text), strict=True):
            symbols = [character for character in surface if character in ids_of]
            if symbols and surfaces[-1:] == [" "]:
                del ids[-1], surfaces[-1]
            ids += [ids_of[symbol] for symbol in symbols] or [token]
            surfaces += symbols or [surface]
        return ids, surfaces

    def decode(self, ids: Iterable[int]) -> str:
        spelled = b"".join([self._spellings[token] for token in ids])
        return spelled.decode("utf-8", "replace").removeprefix(" ")

    def piece(self, token: int) -> str:
        return self._pieces[token]

    def spelling(self, token: int) -> bytes:
        return self._spellings[token]

    def byte_value(self, token: int) -> int | None:
        """The byte that a byte-fallback piece stands for; None for any other piece."""
        return None

    @abstractmethod
    def encode_batch(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]: ...

    @abstractmethod
    def surfaces(self, text: str) -> list[str]:
        """The text behind each id of `encode(text)`. A word's first piece has the space before it."""

    @abstractmethod
    def keeping(self, is_kept: Callable[[str], bool]) -> "Vocabulary":
        """A vocabulary of the special ids, the bytes, and the pieces whose text passes the test."""

    @abstractmethod
    def digest(self) -> str:
        """Equal for two vocabularies exactly when they give the same ids."""

    @abstractmethod
    def to_bytes(self) -> bytes:
        """What the constructor takes."""


class WordCache(dict[str, list[int]]):
    """Encodes a text word by word, and remembers short words. That is right where no piece spans a space."""

    _MOST_WORDS, _LONGEST_WORD = 50_000, 24

    def __init__(self, encode_word: Callable[[str], list[int]]) -> None:
        self.encode_word = encode_word

    def encode(self, text: str) -> list[int]:
        return list(chain.from_iterable(map(self.__getitem__, text.split(" "))))

    def __missing__(self, word: str) -> list[int]:
        ids = self.encode_word(word)
        if len(self) >= self._MOST_WORDS:
            self.clear()
        if len(word) <= self._LONGEST_WORD:
            self[word] = ids
        return ids


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


class SubwordVocabulary(Vocabulary):
    """A SentencePiece model with byte fallback, so that every text round-trips and UNK never occurs."""

    # SentencePiece reads a literal ▁ as a space. So it is shown this control character instead, which
    # normalised text never holds, and that character's id is then swapped for the three bytes of ▁.
    _STAND_IN = "\x01"

    def __init__(self, stored: bytes) -> None:
        self._stored = stored
        self._model: Any = sentencepiece.SentencePieceProcessor(model_proto=stored)
        ordinary = range(len(SPECIAL_PIECES), len(self._model))
        pieces = self._model.id_to_piece(list(ordinary))
        byte_ids = [self._model.piece_to_id(f"<0x{byte:02X}>") for byte in range(256)]
        self._byte_values = {token: byte for byte, token in enumerate(byte_ids)}
        if len(self._byte_values) != 256:
            raise ValueError("the model has no byte pieces")
        spellings = [
            bytes([self._byte_values[token]])
            if token in self._byte_values
            else piece.replace(SPACE_MARK, " ").encode()
            for token, piece in zip(ordinary, pieces, strict=True)
        ]
        super().__init__(pieces, spellings)
        self.byte_ids = byte_ids
        self.symbols = [self.byte_ids[ord(symbol)] for symbol in SYMBOLS]
        self.start_tokens += [self.byte_ids[byte] for byte in _START_BYTES]

    def byte_value(self, token: int) -> int | None:
        return self._byte_values.get(int(token))

    def encode(self, text: str) -> list[int]:
        """Given a list, SentencePiece starts threads, which costs more than encoding one line."""
        if SPACE_MARK in text:
            return self._restore_marks(self._model.encode(text.replace(SPACE_MARK, self._STAND_IN)))
        return self._model.encode(text)

    def encode_batch(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]:
        if not texts:
            return []
        shown = [text.replace(SPACE_MARK, self._STAND_IN) for text in texts]
        encoded = self._model.encode(shown, num_threads=threads)
        for index, text in enumerate(texts):
            if SPACE_MARK in text:
                encoded[index] = self._restore_marks(encoded[index])
        return encoded

    def _restore_marks(self, ids: list[int]) -> list[int]:
        stand_in = self.byte_ids[ord(self._STAND_IN)]
        mark = [self.byte_ids[byte] for byte in SPACE_MARK.encode()]
        return [part for token in ids for part in (mark if token == stand_in else [token])]

    def surfaces(self, text: str) -> list[str]:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        return [decoder.decode(self._spellings[token]) for token in self.encode(text)]

    def keeping(self, is_kept: Callable[[str], bool]) -> "SubwordVocabulary":
        from sentencepiece.sentencepiece_model_pb2 import ModelProto  # type: ignore[attr-defined]

        model = ModelProto.FromString(self._stored)
        for token in reversed(range(len(SPECIAL_PIECES), len(self))):
            if token not in self._byte_values and not is_kept(self._spellings[token].decode()):
                del model.pieces[token]
        return SubwordVocabulary(model.SerializeToString())

    def scores(self) -> list[float]:
        """For each id: its log-probability under unigram, or under BPE a number that falls with its rank."""
        return self._model.get_score(list(range(len(self))))

    def character_ids(self) -> list[tuple[int, ...]]:
        """Each piece spelled in one-character pieces. Bytes and special tokens spell themselves."""
        ids = {piece: token for token, piece in enumerate(self._pieces)}
        return [
            (token,)
            if token < len(SPECIAL_PIECES) or token in self._byte_values
            else tuple(ids[character] for character in piece)
            for token, piece in enumerate(self._pieces)
        ]

    def digest(self) -> str:
        return _digest([self._pieces, self.scores()])

    def to_bytes(self) -> bytes:
        return self._stored


# Spelled out rather than taken from Unicode's tables, which change: stored vocabularies depend on it.
_PUNCTUATION = r"""!"'(),\-./:;?\[\]{}¡«»¿،؛؟।॥\u2010-\u2027‹›、。〈-】！（），：；？"""
_LETTERS = f"[^ {_PUNCTUATION}]+"
_WORD = re.compile(rf" ?(?:{_LETTERS}(?:[-'’.,:;/]{_LETTERS})*|[{_PUNCTUATION}])")


def split_words(text: str) -> list[str]:
    """Words and the punctuation around them, each with the space before it, so that they join again."""
    return _WORD.findall(" " + text)


class WordVocabulary(Vocabulary):
    """A fixed list of words and UNK for all others, as in the papers."""

    def __init__(self, stored: bytes) -> None:
        words = json.loads(stored)
        if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
            raise ValueError("not a list of words")
        self._stored = stored
        self._ids = {word: token for token, word in enumerate(words, len(SPECIAL_PIECES))}
        super().__init__([word.replace(" ", SPACE_MARK) for word in words], [word.encode() for word in words])

    @classmethod
    def of(cls, words: list[str]) -> "WordVocabulary":
        return cls(json.dumps(words, ensure_ascii=False, indent=0).encode())

    def keeping(self, is_kept: Callable[[str], bool]) -> "WordVocabulary":
        return self.of(list(filter(is_kept, self._ids)))

    def encode_batch(self, texts: Sequence[str], threads: int = 1) -> list[list[int]]:
        return [[self._ids.get(word, UNK) for word in split_words(text)] for text in texts]

    def surfaces(self, text: str) -> list[str]:
        return split_words(text)

    def digest(self) -> str:
        return _digest(self._ids)

    def to_bytes(self) -> bytes:
        return self._stored
