"""The languages that a document states."""

import re

from nmt.errors import NmtError
from nmt.formats.documents.units import DocumentOptions
from nmt.text.languages import base_language, best_matches, locale_of


def language_tag(code: str) -> str:
    """As BCP 47 writes it: deu gives de, and zh_cn gives zh-CN."""
    subtags = re.split("[-_]", code)[1:]
    return "-".join(
        [base_language(code), *(tag.title() if len(tag) == 4 else tag.upper() for tag in subtags)]
    )


def text_direction(code: str) -> str:
    """As HTML writes it: "ltr" or "rtl"."""
    locale = locale_of(code)
    return locale.text_direction if locale else "ltr"


def check_language(stated: str, side: str, options: DocumentOptions) -> None:
    """`side` is "source" or "target". A file that states no language passes."""
    own = getattr(options.direction, side)
    if stated and not best_matches(own, [stated]):
        raise NmtError(
            f"{options.name} has '{stated}' as its {side} language, and the model has '{own}'.",
            "Use a file and a model for the same languages, or correct the file if it is wrong.",
        )
