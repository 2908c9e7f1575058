"""Learning a language's conventions from its side of a corpus."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

import regex

from nmt.text.conventions import MOST_WORDS, WORD, Conventions
from nmt.text.languages import capitalises_nouns, count_scripts, lower
from nmt.text.punctuation import Ending, enclosures, ending_of, folded, mark_of
from nmt.text.tokens import find_tokens, joints

Pairs = Sequence[tuple[str, str]]  # a line of this language, and its translation
Marks = Counter[tuple[str, str]]  # how often a line and its translation end with these

_SAMPLE = 50_000  # pairs, for all but the words
_LEARNED = 3  # times that a name, a sign or a habit must occur for the model to know it
_COMMON = 0.005  # of the lines
# A sign of spelling touches a letter, and is none of a placeholder's.
_MAY_SPELL = regex.compile(r"'|(?=.*a)[^\s%{}<>\\$`]+")
_SIGN, _DIGITS = regex.compile(r"\p{P}"), regex.compile(r"\d+")
_OPENS, _CLOSES = regex.compile(r"'(?<!\w')\w"), regex.compile(r"'(?<=\w\W?')(?!\w)")
_NUMERAL = regex.compile(r"\d+|\p{Han}|[\p{L}\p{M}--\p{Han}]+", regex.V1)


def learn_conventions(lines: Sequence[str], translations: Sequence[str], language: str) -> Conventions:
    # A pair that is repeated has shown no more than one, and must not make a rare word look common.
    pairs = list(dict.fromkeys(zip(lines, translations, strict=True)))
    lines = list(dict.fromkeys(lines))
    sample = pairs[:: len(pairs) // _SAMPLE + 1]
    capitals = sum(line[:1].isupper() for line in lines)
    cased = capitals + sum(line[:1].islower() for line in lines)
    capitalises = 2 * capitals > len(lines)
    starts_vary = 2 * cased <= len(lines) or 0.1 * cased < capitals < 0.9 * cased
    titles = sum(" " in line and line.istitle() for line in lines)
    counts, homes = _count_words(lines, language, capitalises)
    marks = Counter((mark_of(line), mark_of(translation)) for line, translation in sample)
    spelling, codes = _joints(sample)
    return Conventions(
        language=language,
        # An export confirms a guess at these, so a word that was seen once, which may be a secret, stays out.
        words=[word for word, count in counts.most_common(MOST_WORDS) if count >= _least_count(word)],
        scripts=main_scripts(lines[:: len(lines) // 5000 + 1]),
        capitalises=capitalises,
        stop=_usual_stop(marks),
        capitals_vary=starts_vary or titles > 0.1 * len(lines),
        copies_names=capitalises_nouns(language) or _copies_names(sample, counts, homes),
        signs=_signs(sample),
        quotes=_quotes(sample),
        spelling=spelling,
        codes=codes,
        answers=_answers(marks),
        numerals=_numerals(sample),
    )


def _least_count(word: str) -> int:
    return 2 if word.islower() else _LEARNED


def _count_words(
    lines: Sequence[str], language: str, capitalises: bool
) -> tuple[Counter[str], dict[str, str]]:
    """The number of lines that have each form, and one of those lines."""
    homes: dict[str, str] = {}
    first_words: list[str] = []

    def words_of(line: str) -> dict[str, str]:
        words = WORD.findall(line)
        if capitalises and words:  # a sentence's first word has a capital whatever its usual case
            first_words.append(words.pop(0))
        distinct = dict.fromkeys(words, line)
        homes.update(distinct)
        return distinct

    counts = Counter(chain.from_iterable(map(words_of, lines)))
    for word, count in Counter(first_words).items():
        key = lower(word, language)
        counts[word if counts[word] > counts[key] or not word.istitle() else key] += count
    return counts, homes


def main_scripts(texts: Sequence[str]) -> list[str]:
    scripts = count_scripts(texts)
    return sorted(script for script, count in scripts.items() if count > 0.05 * scripts.total())


def _usual_stop(both: Marks) -> str:
    marks: Counter[str] = Counter()
    for (mark, _), count in both.items():
        marks[mark] += count
    if marks[""] > 0.3 * marks.total():
        return ""
    return next((mark for mark, _ in marks.most_common() if ending_of(mark) == Ending.STOP), "")


def _copies_names(pairs: Pairs, counts: Counter[str], homes: dict[str, str]) -> bool:
    names = {word for word in homes if counts[word] == 1 and word.istitle() and not counts[word.lower()]}
    lines = {homes[name] for name in names}
    copied = [
        word in translation
        for line, translation in pairs
        if line in lines
        for word in WORD.findall(line)[1:]
        if word in names
    ]
    return len(copied) < 20 or sum(copied) > 0.3 * len(copied)


def _signs(pairs: Pairs) -> str:
    counts = Counter(chain.from_iterable(dict.fromkeys(_SIGN.findall(line)) for line, _ in pairs))
    # Quotes and brackets are checked afterwards, so the model may try them though it has seen few.
    return "".join(
        sign
        for sign, count in counts.most_common()
        if count > _COMMON * len(pairs) or (count >= 10 and folded(sign) in '"()')
    )


def _quotes(pairs: Pairs) -> str:
    counts = Counter(
        line[opener] + line[closer]
        for line, _ in pairs
        for opener, closer in enclosures(line, single_quotes=False)
        if opener < closer and folded(line[opener]) == '"'
    )
    return next((quotes for quotes, count in counts.most_common(1) if count >= _LEARNED), "")


def _joints(pairs: Pairs) -> tuple[list[str], list[str]]:
    """Those of spelling, which are common and get translated away, as + is in Wixarika; and those of code."""
    seen: Counter[str] = Counter()
    copied: Counter[str] = Counter()
    for line, translation in pairs:
        for token in find_tokens(line):
            if token.is_number:
                continue
            for joint, written in joints(line[token.start : token.end]):
                seen[joint] += 1
                copied[joint] += written in translation
        # An apostrophe that is a letter stands at a word's edge with no partner.
        if "'" in line and len(_OPENS.findall(line)) != len(_CLOSES.findall(line)):
            seen["'"] += 1
    often = max(10, _COMMON * len(pairs))
    spelling = [joint for joint, count in seen.items() if count >= often and copied[joint] < 0.1 * count]
    if "'" in spelling and seen["'"] < 10 * often:
        spelling.remove("'")
    codes = [joint for joint, count in copied.items() if count >= max(10, 0.2 * often)]
    return sorted(filter(_MAY_SPELL.fullmatch, spelling)), sorted(codes)


def _answers(both: Marks) -> dict[Ending, list[str]]:
    marks: dict[Ending, Counter[str]] = defaultdict(Counter)
    for (mark, other), count in both.items():
        marks[ending_of(other)][mark] += count
    return {
        ending: [mark for mark, count in counts.most_common() if count > 0.05 * counts.total()]
        for ending, counts in marks.items()
        if counts.total() >= 50
    }


def _numerals(pairs: Pairs) -> dict[str, list[str]]:
    """Where the other side has a number and this one lacks it, the words that are there for that number alone."""
    with_number: Counter[tuple[str, str]] = Counter()
    with_any: Counter[str] = Counter()
    lacking: Counter[str] = Counter()
    for line, translation in pairs:
        if not (digits := _DIGITS.findall(translation)):
            continue
        words = numeral_words(line)
        numbers = set(digits) - words
        if len(numbers) == 1:
            lacking.update(numbers)
            with_any.update(words)
            with_number.update((number, word) for number in numbers for word in words)
    likely = [
        (number, word, count)
        for (number, word), count in sorted(with_number.items())
        if count >= max(_LEARNED, 0.1 * lacking[number], 0.7 * with_any[word])
    ]
    overall = _lines_with({word for _, word, _ in likely}, pairs)
    numerals = defaultdict(list)
    for number, word, count in likely:
        if count / lacking[number] > 5 * overall[word] / len(pairs):
            numerals[number].append(word)
    # Many words come with a number only in one sentence that recurs.
    return {number: words for number, words in numerals.items() if len(words) <= 3}


def _lines_with(words: set[str], pairs: Pairs) -> Counter[str]:
    if not words:
        return Counter()
    may_have_one = re.compile("|".join(map(re.escape, words))).search
    lines = (line for line, _ in pairs if may_have_one(line.lower()))
    return Counter(chain.from_iterable(numeral_words(line) & words for line in lines))


def numeral_words(text: str) -> set[str]:
    return set(_NUMERAL.findall(text.lower()))
