"""How to translate."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from nmt.decoding.options import DecodingOptions
from nmt.errors import NmtError, did_you_mean

if TYPE_CHECKING:
    from nmt.text.glossary import Glossary


@dataclass(frozen=True, kw_only=True)
class SearchOptions(DecodingOptions):
    dictionary: Mapping[str, str] | None = None  # for a word-level model's unknown words
    attention: bool = False
    glossary: Mapping[str, str] | None = None  # from source terms to target terms
    verbatim: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, terms in (("dictionary", self.dictionary), ("glossary", self.glossary)):
            if terms is not None and not _maps_strings(terms):
                raise NmtError("this is not a mapping from source words to their translations.", option=name)
        if self.glossary is not None and self.verbatim:
            raise NmtError(
                "this changes no text, so it cannot use a glossary.",
                "Leave out one of them.",
                option="verbatim",
            )

    @cached_property
    def terms(self) -> "Glossary | None":
        """Made once, since a server translates with the same options many times."""
        from nmt.text.glossary import Glossary

        return Glossary(self.glossary) if self.glossary else None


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
