"""Sets of words that answer whether they hold one, and cannot be read out."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b

from pydantic import BaseModel

from nmt.text.languages import upper

_BYTES = 4  # so a set of 100,000 takes one in 43,000 other words for its own


@lru_cache(maxsize=1 << 16)
def _digest(fact: str) -> bytes:
    return blake2b(fact.encode("utf-8", "surrogatepass"), digest_size=_BYTES).digest()


class Hashes(BaseModel, frozen=True):
    """Facts about a corpus's words. A fact is a kind, a space and a text, such as "form Berlin"."""

    word_count: int
    in_capitals: bool
    digests: str = ""  # sorted, joined, and in Base64

    @cached_property
    def members(self) -> frozenset[bytes]:
        joined = b64decode(self.digests)
        return frozenset(joined[at : at + _BYTES] for at in range(0, len(joined), _BYTES))

    def with_facts(self, facts: Iterable[str], new_words: int) -> "Hashes":
        digests = b64encode(b"".join(sorted(self.members.union(map(_digest, facts))))).decode()
        return Hashes(word_count=self.word_count + new_words, in_capitals=self.in_capitals, digests=digests)


@dataclass(frozen=True)
class HashedSet:
    """The texts of one kind of fact."""

    hashes: Hashes
    kind: str

    def __contains__(self, text: object) -> bool:
        return _digest(f"{self.kind} {text}") in self.hashes.members


class HashedCases:
    """From a word in lower case to its usual form, which is known by the places of its capitals."""

    def __init__(self, hashes: Hashes, language: str) -> None:
        self._small, self._raised, self._capitals = (
            HashedSet(hashes, kind) for kind in ("small", "raised", "capital")
        )
        self._language = language

    @staticmethod
    def facts_of(key: str, usual: str) -> Iterator[str]:
        yield f"small {key}" if usual == key else f"raised {key}"
        for place, (small, own) in enumerate(zip(key, usual, strict=False)):
            if own != small:
                yield f"capital {place} {key}"

    def __contains__(self, key: object) -> bool:
        return key in self._small or key in self._raised

    def get(self, key: str, default: str, /) -> str:
        if key not in self._raised:
            return key if key in self._small else default
        return "".join(
            upper(letter, self._language) if f"{place} {key}" in self._capitals else letter
            for place, letter in enumerate(key)
        )
