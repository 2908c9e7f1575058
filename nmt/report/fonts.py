"""Finding fonts for a figure's labels: matplotlib's own has no Chinese."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress

from matplotlib import font_manager

from nmt.evaluation.systems import is_unspaced

logger = logging.getLogger(__name__)

_DEFAULT = "DejaVu Sans"
_PREFERRED = (
    _DEFAULT,
    "Noto Sans CJK SC",
    "Noto Sans CJK",
    "Source Han Sans",
    "PingFang",
    "Hiragino Sans",
    "Microsoft YaHei",
    "WenQuanYi",
    "Noto Sans",
    "Arial Unicode",
)


def families_for(labels: Iterable[str]) -> list[str]:
    """Font families that between them can draw the labels. Warns of characters that no font has."""
    missing = {ord(character) for label in labels for character in label if character.isprintable()}
    families = [_DEFAULT]
    for font in _installed_fonts():
        with suppress(OSError, RuntimeError):  # removed since matplotlib listed it, or unreadable
            if found := missing & font_manager.get_font(font.fname).get_charmap().keys():
                missing -= found
                families.append(font.name)
        if not missing:
            return list(dict.fromkeys(families))
    characters = "".join(map(chr, sorted(missing)))
    cjk = any(ord(character) >= 0x2E80 and is_unspaced([character]) for character in characters)
    cjk = cjk or any("가" <= character <= "힣" for character in characters)
    name, package = ("Noto Sans CJK", "fonts-noto-cjk") if cjk else ("Noto Sans", "fonts-noto-core")
    logger.warning(
        "No installed font has %s, so the figure shows boxes there. Install %s (on Debian or Ubuntu: "
        "apt install %s) and plot again.",
        characters[:12],
        name,
        package,
    )
    return list(dict.fromkeys(families))


def _installed_fonts() -> Iterator[font_manager.FontEntry]:
    manager = font_manager.fontManager
    listed = list(manager.ttflist)
    yield from _best_first(listed)
    # matplotlib lists the system's fonts once and keeps the list, so it misses any installed since.
    for path in sorted(set(font_manager.findSystemFonts()) - {str(font.fname) for font in listed}):
        with suppress(OSError, RuntimeError, ValueError):
            manager.addfont(path)
    yield from _best_first(manager.ttflist[len(listed) :])


def _best_first(fonts: list[font_manager.FontEntry]) -> list[font_manager.FontEntry]:
    def rank(font: font_manager.FontEntry) -> tuple[int, bool, str]:
        places = (place for place, name in enumerate(_PREFERRED) if font.name.startswith(name))
        return next(places, len(_PREFERRED)), font.weight not in (400, "normal"), font.name

    # A last-resort font has every character, each as a box.
    usable = [font for font in fonts if "lastresort" not in font.name.lower().replace(" ", "")]
    return sorted((font for font in usable if font.style == "normal"), key=rank)
