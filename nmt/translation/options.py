"""How to translate."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from nmt.decoding.options import DecodingOptions
from nmt.errors import NmtError, did_you_mean

if TYPE_CHECKING:
    from nmt.text.glossary import Glossary
    from nmt.text.memory import Memory


@dataclass(frozen=True, kw_only=True)
class SearchOptions(DecodingOptions):
    dictionary: Mapping[str, str] | None = None  # for a word-level model's unknown words
    attention: bool = False
    glossary: Mapping[str, str] | None = None  # from source terms to target terms
    memory: Mapping[str, str] | None = None  # from sources to their finished translations
    verbatim: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, terms in (("dictionary", self.dictionary), ("glossary", self.glossary)):
            if terms is not None and not _maps_strings(terms):
                raise NmtError("this is not a mapping from source words to their translations.", option=name)
        if self.memory is not None:
            object.__setattr__(self, "memory", _as_memory(self.memory))  # so that a copy shares its index
        for name in ("glossary", "memory"):
            if self.verbatim and getattr(self, name) is not None:
                cause = f"this changes no text, so it cannot use a {name}."
                raise NmtError(cause, "Leave out one of them.", option="verbatim")

    @property
    def matches(self) -> "Memory | None":
        return cast("Memory", self.memory) if self.memory else None

    @cached_property
    def terms(self) -> "Glossary | None":
        """Made once, since a server translates with the same options many times."""
        from nmt.text.glossary import Glossary

        return Glossary(self.glossary) if self.glossary else None


def _as_memory(pairs: Mapping[str, str]) -> "Memory":
    from nmt.text.memory import Memory

    if isinstance(pairs, Memory):
        return pairs
    if not _maps_strings(pairs):
        raise NmtError("this is not a mapping from sources to their translations.", option="memory")
    return Memory.of(pairs.items())


def _maps_strings(terms: object) -> bool:
    return isinstance(terms, Mapping) and all(
        isinstance(each, str) for entry in terms.items() for each in entry
    )


def with_changes(options: SearchOptions | None, changes: Mapping[str, Any]) -> SearchOptions:
    if not isinstance(options, SearchOptions | None):
        raise TypeError(f"options must be a SearchOptions, not {type(options).__name__}")
    names = [option.name for option in fields(SearchOptions)]
    if unknown := changes.keys() - names:
        name = min(unknown)
        raise NmtError(f"'{name}' is not a search option.", did_you_mean(name, names))
    options = options or SearchOptions()
    return replace(options, **changes) if changes else options
