"""Language codes and names, as corpora and users spell them, and what their scripts are like."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

# Most short words are the code of some language, so only these languages are known by a bare code.
_COMMON = (
    "af am ar az be bg bn bo bs ca cs cy da de el en eo es et eu fa fi fr ga gl gu ha he hi hr hu hy id ig is "
    "it ja ka kk km kn ko la lo lt lv mk ml mn mr ms mt my nb ne nl nn no pa pl ps pt ro ru rw si sk sl sn so "
    "sq sr sv sw ta te th tl tr ug uk ur uz vi wo xh yo zh zu"
)
_NAMED_IN = ("en", "de", "es", "fr", "it", "ja", "ko", "nl", "pt", "ru", "zh", "zh_Hant")
# What neither ISO 639 nor CLDR's names in those languages give: a code, then its other spellings.
_OTHER_SPELLINGS = (
    "ar arb العربية, az azj, bg български, ca català, cs čeština, cy cymraeg, da dansk, de 德語, el ελληνικά, "
    "es espanol, et eesti, eu euskara, fa pes farsi فارسی, fi suomi, fr francais 法語, ga gaeilge, he iw עברית, "
    "hi हिन्दी हिंदी, hr hrvatski, hu magyar, is íslenska, ja jp, ko 韩文, lv lvs, mn khk, ms zsm, nb bokmål, "
    "ne npi, nn nynorsk, no norsk, pl polski, ro română, sl slovene, sv svenska, sw swh kiswahili, th ไทย, "
    "tl fil filipino, tr türkçe, uk українська, xh isixhosa, zu isizulu, zh cmn cn zhs zht chs cht yue wuu lzh "
    "mandarin cantonese 汉语 漢語 华语 简体中文 繁體中文 繁体中文 普通话 粤语 粵語"
)
_CODES = {code: code for code in _COMMON.split()} | {
    spelling: code
    for code, *spellings in map(str.split, _OTHER_SPELLINGS.split(","))
    for spelling in spellings
}
_SECOND_SCRIPTS = {"bs": "Cyrl", "kk": "Latn", "ug": "Latn"}  # in wide use, though the likeliest nowhere
_HAN_SCRIPTS = {
    "Hans": ["CJK"],
    "Hant": ["CJK"],
    "Jpan": ["CJK", "HIRAGANA", "KATAKANA"],
    "Kore": ["CJK", "HANGUL"],
}
_WITHOUT_SPACES = frozenset({"zh", "ja", "th", "lo", "km", "my", "bo"})
_KANA_AND_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
UNSPACED_LETTER = f"[\u0e00-\u109f\u1780-\u17ff{_KANA_AND_HAN}]"  # also Thai, Lao, Tibetan, Burmese, Khmer
_UNSPACED = re.compile(UNSPACED_LETTER)
_CJK = re.compile(f"[{_KANA_AND_HAN}\uac00-\ud7a3]+")  # also Hangul syllables
_SAME_VARIETY = {"hans": "cn", "simplified": "cn", "hant": "tw", "traditional": "tw", "uk": "gb"}


@lru_cache(maxsize=1024)
def base_language(code: str) -> str:
    """The language alone: zh-CN, zh_TW, cmn and Chinese give zh. An unknown code just loses its region."""
    first = _subtags(unicodedata.normalize("NFC", code))[0]
    return _CODES.get(first) or _spellings().get(first) or _iso_code(first) or first


@cache
def _spellings() -> dict[str, str]:
    """The code for each three-letter code and each name of a common language."""
    from babel import Locale
    from iso639 import Lang

    spellings = dict(_CODES)
    for code in _COMMON.split():
        names = [Locale.parse(locale).languages.get(code, code) for locale in _NAMED_IN]
        for spelling in (Lang(code).pt3, Lang(code).pt2b, *names):
            spellings.setdefault(spelling.lower(), code)
    return spellings


def _iso_code(spelling: str) -> str | None:
    """By ISO 639: the two-letter code if there is one. Luganda and Setswana are listed without their prefix."""
    from iso639 import Lang, is_language

    stem = re.sub(r"^(lu|se|isi|si|ki|chi|ci|tshi)(?=\w{4})", "", spelling)
    for value in (spelling, spelling.title(), stem.title()):
        if value and is_language(value):
            code = Lang(value).pt1 or Lang(value).pt3
            return _CODES.get(code, code)
    return None


def is_known_language(code: str) -> bool:
    """Beyond the common languages, only a full name counts, or a code with a script, such as lug_Latn."""
    first, *rest = _subtags(code)
    if first in _CODES or first in _spellings():
        return True
    is_spelled_out = len(first) > 3 or any(len(tag) == 4 for tag in rest)
    return is_spelled_out and len(base_language(code)) == 2


def spellings_of(code: str) -> set[str]:
    language = base_language(code)
    return {code.lower(), *(spelling for spelling, base in _spellings().items() if base == language)}


def writes_without_spaces(code: str) -> bool:
    return base_language(code) in _WITHOUT_SPACES


def is_chinese_or_japanese(code: str) -> bool:
    """These have no space even between sentences. Thai and its kin end a sentence with one."""
    return base_language(code) in ("zh", "ja")


@cache
def script_of(letter: str) -> str:
    return unicodedata.name(letter, "").partition(" ")[0]


def count_scripts(texts: Iterable[str]) -> Counter[str]:
    """How many letters each script has."""
    scripts: Counter[str] = Counter()
    for character, count in Counter("".join(texts)).items():
        if character.isalpha():
            scripts[script_of(character)] += count
    return scripts


def capitalises_nouns(code: str) -> bool:
    return base_language(code) in ("de", "lb")


def lower(text: str, code: str) -> str:
    dotless = "I" in text and base_language(code) in ("tr", "az")
    return (text.replace("I", "ı") if dotless else text).replace("İ", "i").lower()


def upper(text: str, code: str) -> str:
    if base_language(code) in ("tr", "az"):
        text = text.replace("i", "İ")
    # Georgian's letters are their own title case: it has capitals in Unicode, and none in its sentences.
    return "".join(letter.upper() if letter.title() != letter else letter for letter in text)


def capitalised(word: str, code: str) -> str:
    return upper(word[:1], code) + word[1:]


@lru_cache(maxsize=64)
def locale_of(code: str) -> "Locale | None":
    """What CLDR knows of a language, with its region if that is known too."""
    from babel import Locale, UnknownLocaleError

    base = base_language(code)
    for name in ("_".join([base, *_subtags(code)[1:]]), base):
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(name)
    return None


def has_cjk(text: str) -> bool:
    return bool(_CJK.search(text))


def is_unspaced(lines: Sequence[str]) -> bool:
    """Whether the text is in a script, such as Chinese, that does not put spaces between words."""
    letters = "".join("".join(lines[:1000]).split())
    return len(_UNSPACED.findall(letters)) > 0.3 * len(letters)


def width(text: str) -> int:
    """A length that compares across scripts: a Chinese, Japanese or Korean character says three letters."""
    if text.isascii() or not _CJK.search(text):
        return len(text)
    return 3 * len(text) - 2 * len(_CJK.sub("", text))


@lru_cache(maxsize=64)
def scripts_of(code: str) -> frozenset[str]:
    """The scripts that a language is written in, by CLDR and as `script_of` names them; none if it is unknown."""
    from babel.core import get_global

    language = base_language(code)
    language = get_global("language_aliases").get(language, language).partition("_")[0]
    tags = {_SECOND_SCRIPTS[language]} if language in _SECOND_SCRIPTS else set()
    for given, likely in get_global("likely_subtags").items():
        # "sr_ME" gives "sr_Latn_ME". Where the script is given, as in "und_Brai", it may be a rare one.
        if likely.startswith(f"{language}_") and (tag := likely.split("_")[1]) not in given:
            tags.add(tag)
    return frozenset(script for tag in tags for script in _HAN_SCRIPTS.get(tag) or _script_names(tag))


@cache
def _script_names(tag: str) -> list[str]:
    """From ISO 15924's Cher to CHEROKEE, by the script's first letter. Empty if Unicode lacks the script."""
    import regex

    with suppress(regex.error):
        is_letter = regex.compile(rf"(?=\p{{Script={tag}}})[\p{{Lu}}\p{{Lo}}]").match
        for letter in filter(is_letter, map(chr, range(0x20000))):
            return script_of(letter).split()
    return []


def _subtags(code: str) -> list[str]:
    return re.split(r"[-_]", code.strip().lower())


def _variety(code: str) -> set[str]:
    return {_SAME_VARIETY.get(tag, tag) for tag in _subtags(code)[1:] if tag != "latn"}


def best_matches(code: str, labels: Sequence[str]) -> list[int]:
    """The places of the labels that fit `code` best. `zh` fits `zh-TW`, and `zh-CN` does not."""

    def fit(label: str) -> int:
        if _subtags(label) == _subtags(code):
            return 3
        if not label or base_language(label) != base_language(code):
            return 0
        wanted, found = _variety(code), _variety(label)
        if wanted == found or wanted & found:
            return 2
        return 0 if wanted and found else 1

    fits = [fit(label) for label in labels]
    best = max(fits, default=0)
    return [place for place, value in enumerate(fits) if value == best > 0]


class Direction(NamedTuple):
    """Two language codes, as the user gave them."""

    source: str
    target: str

    @property
    def label(self) -> str:
        """The same for en to zh-CN as for eng to cmn."""
        return " → ".join(map(base_language, self))

    @property
    def name(self) -> str:
        """For a file or a key."""
        return f"{self.source}-{self.target}"

    @property
    def opposite(self) -> "Direction":
        return Direction(self.target, self.source)
