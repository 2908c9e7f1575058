"""Reads and writes language codes as LibreTranslate and its clients do."""

from collections.abc import Sequence
from typing import Any

from iso639 import Lang, is_language

from nmt.text.languages import Direction, base_language, best_matches, locale_of

# What clients may call a language. An answer uses the first.
_CODES = {
    "zh-Hans": ["zh", "zh-Hans"],
    "zh-Hant": ["zh-Hant", "zt"],
    "pt-BR": ["pt-BR", "pb", "pt"],
    "nb": ["nb", "no"],
}
_ALIASES = {"zt": "zh-Hant", "pb": "pt-BR"}


def canonical(code: str) -> str:
    """Spell a language's code in one way. Chinese is Simplified unless its script or region says otherwise."""
    code = _ALIASES.get(code.lower(), code)
    base = base_language(code)
    if base == "zh":
        locale = locale_of(code)
        return "zh-Hant" if locale and locale.script == "Hant" else "zh-Hans"
    if base == "no":
        return "nb"
    variety = code.replace("_", "-").partition("-")[2]
    if len(variety) == 2:
        variety = variety.upper()
    return f"{base}-{variety}" if variety else base


def fits(code: str, other: str) -> bool:
    """Say whether two codes may mean one language: `pt` fits `pt-BR`, and `pt-PT` does not."""
    return bool(best_matches(canonical(code), [canonical(other)]))


def codes_of(language: str) -> list[str]:
    """List the codes that clients may use for a language. Answers use the first."""
    code = canonical(language)
    return _CODES.get(code) or list(dict.fromkeys([base_language(code), code]))


def language_name(code: str) -> str:
    """Name a language in English, such as "German" or "Portuguese (pt-BR)". An unknown code stays as it is."""
    code = canonical(code)
    base = base_language(code)
    if not is_language(base):
        return code
    name = Lang(base).name
    return name if code in (base, "zh-Hans") else f"{name} ({code})"


def listing(directions: Sequence[Direction]) -> list[dict[str, Any]]:
    """Answer /languages: list each language with those that it can be translated into."""
    reach: dict[str, set[str]] = {}
    for source, target in directions:
        for code in codes_of(source):
            reach.setdefault(code, set()).update(codes_of(target))
        for code in codes_of(target):
            reach.setdefault(code, set())
    return [{"code": code, "name": language_name(code), "targets": sorted(to)} for code, to in reach.items()]
