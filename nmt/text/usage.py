"""What tells apart two messages that have the same text."""

from typing import NamedTuple


class Usage(NamedTuple):
    context: str = ""  # such as gettext's msgctxt
    form: int | None = None  # the number of a plural form
    twin: str = ""  # the plural of a singular, or the singular of a plural
