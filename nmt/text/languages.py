"""Language codes and names, as corpora and users spell them, and what their scripts are like."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from babel import Locale

# code, the scripts it is written in (first words of Unicode character names), then other codes and names
_TABLE = """
af LATIN afr afrikaans
am ETHIOPIC amh amharic
ar ARABIC ara arb arabic العربية 阿拉伯语
az LATIN,CYRILLIC,ARABIC aze azj azerbaijani
be CYRILLIC bel belarusian
bg CYRILLIC bul bulgarian български
bn BENGALI ben bengali bangla
bo TIBETAN bod tib tibetan 藏语 藏文
bs LATIN,CYRILLIC bos bosnian
ca LATIN cat catalan català
cs LATIN ces cze czech čeština
cy LATIN cym wel welsh cymraeg
da LATIN dan danish dansk
de LATIN deu ger german deutsch allemand alemán 德语 德文 德語 ドイツ語
el GREEK ell gre greek ελληνικά
en LATIN eng english englisch anglais inglés inglês inglese engels английский 英语 英文 英語 영어
eo LATIN epo esperanto
es LATIN spa spanish español espanol spanisch espagnol 西班牙语
et LATIN est estonian eesti
eu LATIN eus baq basque euskara
fa ARABIC fas per pes persian farsi فارسی
fi LATIN fin finnish suomi
fr LATIN fra fre french français francais französisch francés 法语 法文 法語
ga LATIN gle irish gaeilge
gl LATIN glg galician
gu GUJARATI guj gujarati
ha LATIN,ARABIC hau hausa
he HEBREW heb iw hebrew עברית
hi DEVANAGARI hin hindi हिन्दी हिंदी
hr LATIN hrv croatian hrvatski
hu LATIN hun hungarian magyar
hy ARMENIAN hye arm armenian
id LATIN ind indonesian
ig LATIN ibo igbo
is LATIN isl ice icelandic íslenska
it LATIN ita italian italiano italienisch italien 意大利语
ja CJK,HIRAGANA,KATAKANA jpn jp japanese japanisch japonais 日本語 日语 日文
ka GEORGIAN kat geo georgian
kk CYRILLIC,LATIN,ARABIC kaz kazakh
km KHMER khm khmer
kn KANNADA kan kannada
ko HANGUL,CJK kor korean koreanisch 한국어 韩语 韩文
la LATIN lat latin
lo LAO lao
lt LATIN lit lithuanian
lv LATIN lav lvs latvian
mk CYRILLIC mkd mac macedonian
ml MALAYALAM mal malayalam
mn CYRILLIC,MONGOLIAN mon khk mongolian
mr DEVANAGARI mar marathi
ms LATIN,ARABIC msa may zsm malay
mt LATIN mlt maltese
my MYANMAR mya bur burmese
nb LATIN nob bokmål
ne DEVANAGARI nep npi nepali
nl LATIN nld dut dutch nederlands niederländisch
nn LATIN nno nynorsk
no LATIN nor norwegian norsk
pa GURMUKHI,ARABIC pan punjabi
pl LATIN pol polish polski polnisch
ps ARABIC pus pashto
pt LATIN por portuguese português portugiesisch 葡萄牙语
ro LATIN ron rum romanian română
ru CYRILLIC rus russian русский russisch russe 俄语 俄文
rw LATIN kin kinyarwanda
si SINHALA sin sinhala
sk LATIN slk slo slovak
sl LATIN slv slovenian slovene
sn LATIN sna shona
so LATIN som somali
sq LATIN sqi alb albanian
sr CYRILLIC,LATIN srp serbian
sv LATIN swe swedish svenska
sw LATIN swa swh swahili kiswahili
ta TAMIL tam tamil
te TELUGU tel telugu
th THAI tha thai ไทย 泰语
tl LATIN tgl fil tagalog filipino
tr LATIN tur turkish türkçe türkisch
ug ARABIC,LATIN,CYRILLIC uig uyghur
uk CYRILLIC ukr ukrainian українська
ur ARABIC urd urdu
uz LATIN,CYRILLIC uzb uzbek
vi LATIN vie vietnamese 越南语
wo LATIN wol wolof
xh LATIN xho xhosa isixhosa
yo LATIN yor yoruba
zh CJK zho chi cmn cn zhs zht chs cht chinese mandarin chinesisch chinois 中文 汉语 漢語 华语 中国語
zh CJK 简体中文 繁體中文 繁体中文 普通话
zh CJK yue cantonese 粤语 粵語 wuu lzh
zu LATIN zul zulu isizulu
"""
_ROWS = [line.split() for line in _TABLE.strip().splitlines()]
_CODES = {spelling: code for code, _, *others in _ROWS for spelling in (code, *others)}
_SCRIPTS = {code: frozenset(scripts.split(",")) for code, scripts, *_ in _ROWS}
_WITHOUT_SPACES = frozenset({"zh", "ja", "th", "lo", "km", "my", "bo"})
_KANA_AND_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
UNSPACED_LETTER = f"[\u0e00-\u109f\u1780-\u17ff{_KANA_AND_HAN}]"  # also Thai, Lao, Tibetan, Burmese, Khmer
_UNSPACED = re.compile(UNSPACED_LETTER)
_CJK = re.compile(f"[{_KANA_AND_HAN}\uac00-\ud7a3]+")  # also Hangul syllables
_SAME_VARIETY = {"hans": "cn", "simplified": "cn", "hant": "tw", "traditional": "tw", "uk": "gb"}


@lru_cache(maxsize=1024)
def base_language(code: str) -> str:
    """The language alone: zh-CN, zh_TW, cmn and Chinese give zh. An unknown code just loses its region."""
    first = re.split(r"[-_]", unicodedata.normalize("NFC", code).strip().lower())[0]
    return _CODES.get(first) or _iso_code(first) or first


def _iso_code(spelling: str) -> str | None:
    """By ISO 639: the two-letter code if there is one. Luganda and Setswana are listed without their prefix."""
    from iso639 import Lang, is_language

    stem = re.sub(r"^(lu|se|isi|si|ki|chi|ci|tshi)(?=\w{4})", "", spelling)
    for value in (spelling, spelling.title(), stem.title()):
        if value and is_language(value):
            return _CODES.get(code := Lang(value).pt1 or Lang(value).pt3, code)
    return None


def is_known_language(code: str) -> bool:
    """Most short words are a code of some language, so beyond the table only a full name or eng_Latn's form counts."""
    first, *rest = _subtags(code)
    return first in _CODES or (
        len(base_language(code)) == 2 and (len(first) > 3 or any(len(tag) == 4 for tag in rest))
    )


def spellings_of(code: str) -> set[str]:
    return {code.lower(), *(spelling for spelling, base in _CODES.items() if base == base_language(code))}


def writes_without_spaces(code: str) -> bool:
    return base_language(code) in _WITHOUT_SPACES


def is_chinese_or_japanese(code: str) -> bool:
    """These have no space even between sentences. Thai and its kin end a sentence with one."""
    return base_language(code) in ("zh", "ja")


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
    dotless = base_language(code) in ("tr", "az")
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


def scripts_of(code: str) -> frozenset[str]:
    """The scripts that a language is written in; none if it is unknown."""
    return _SCRIPTS.get(base_language(code), frozenset())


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
    def opposite(self) -> "Direction":
        return Direction(self.target, self.source)
