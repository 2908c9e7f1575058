"""Loads the templates of the report and of the server's page, which escape every value written into them."""

from jinja2 import Environment, PackageLoader, StrictUndefined


def _count_of(number: float | None) -> str:
    return "–" if number is None else f"{number:,.0f}"


def _apart_from_spaces(word: str) -> tuple[str, str, str]:
    """Split a word into the white space before it, its text, and the white space after it."""
    return word.partition(word.strip()) if word.strip() else (word, "", "")


TEMPLATES = Environment(
    loader=PackageLoader("nmt.report"),
    extensions=["jinja2.ext.do"],
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(count_of=_count_of, apart_from_spaces=_apart_from_spaces)
