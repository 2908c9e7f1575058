"""The words of a sentence that are carried and not translated: names, letters and words in a foreign script."""

import re
from collections.abc import Iterator

import regex

from nmt.text.casing import Case, first_word
from nmt.text.conventions import WORD, Conventions
from nmt.text.languages import capitalises_nouns, script_of
from nmt.translation.spans import WORD_AFTER, Span, SpanKind
from nmt.translation.traits import Traits

_MAY_BE_NAME = regex.compile(
    r"""
    (?<!\p{Cased}) \p{Cased} [\p{Cased}\p{M}]*+
        (?: (?<=\p{Lu}\p{Ll}*) ['’-] \p{Lu} [\p{Cased}\p{M}]*+ )*  # as in Jean-Luc or O'Hara
    | [\p{L}--\p{Cased}] [\p{L}\p{M}--\p{Cased}]*+  # a word of a script without case
    """,
    regex.V1 | regex.VERBOSE,
)
# Letters that spell no word, as in "press q", "room C", "her ID", "U.S.", "run npm" or "d MMM yyyy".
_LONE_LETTER = re.compile(
    r"""[\s(\[] (?! [aeiou][a-z] | [a-z][aeiou] )  # this only saves time
    ( [A-Za-z] | [b-df-hj-np-tv-xz]++ | yy++ | [A-Z]{2} | (?:[A-Z][a-z]?\.){1,9}[A-Z](?:\.(?=\ ))? )
    (?= [)\]]? [,.!?;:]? (?!\S) )""",
    re.VERBOSE,
)
_NEVER_FOREIGN = ("MODIFIER", "FEMININE", "MASCULINE", "MICRO", "IDEOGRAPHIC", "KATAKANA-HIRAGANA", "")
_HAN_AND_KANA = ("CJK", "HIRAGANA", "KATAKANA")
_MANY_WORDS = 1500


def find_names(text: str, offset: int, case: Case, traits: Traits) -> Iterator[Span]:
    """A sentence's unknown words that are a lone letter, or in a foreign script, or names that suit the target."""
    source = traits.source
    carries_names = traits.tokenizer.kind != "word"  # such a model copies unknown words itself
    taken: set[int] = set()
    if carries_names and source.complete and "LATIN" in source.scripts:
        for letter in _LONE_LETTER.finditer(" " + text):
            if letter[1] not in source.function_words and _is_label(letter, case, source):
                start = offset + letter.start()
                taken.update(range(start, start + len(letter[1])))
                yield Span(
                    start, start + len(letter[1]), SpanKind.NAME, letter[1], shown=source.knows(letter[1])
                )
    first = first_word(text)
    if text.isascii() and "LATIN" in source.scripts and text[1:].islower() and source.knows(first):
        return
    last_name_end = -2
    for match in _MAY_BE_NAME.finditer(text):
        word, start = match[0], offset + match.start()
        script = "LATIN" if word.isascii() else script_of(word[0])
        if script not in source.scripts:
            is_kin = script in _NEVER_FOREIGN or (script in _HAN_AND_KANA and "CJK" in source.scripts)
            if not is_kin and word not in source.forms:
                yield Span(start, start + len(word), SpanKind.FOREIGN, word)
        elif carries_names and word != word.lower() and script in traits.target.scripts:
            if start in taken:
                continue
            is_first = word == first and not text[: match.start()].strip()
            may_be_word = is_first and source.resembles_a_word(word) and not _has_surname(match, case, source)
            is_surname = word.istitle() and start == last_name_end + 1 and text[match.start() - 1] == " "
            if (_is_name(word, case, source) and not may_be_word) or (
                is_surname and _marks_names(case, source)
            ):
                if text.startswith(". ", match.end()):  # inside a sentence, that is an abbreviation's
                    word += "."
                last_name_end = start + len(word)
                yield Span(start, start + len(word), SpanKind.NAME, word)


def _is_label(letter: re.Match[str], case: Case, source: Conventions) -> bool:
    """Whether a letter names something, as in "from A to B", and is no word, as in "A dog and I"."""
    written, text = letter[1], letter.string
    if letter[0][0] in "([" and text.startswith((")", "]"), letter.end()) and len(written) == 1:
        return True
    if len(written) == 2 and written.isupper():  # not where capitals are a style, or the corpus has it
        return (
            case == Case.SENTENCE
            and written not in source.forms
            and written.lower() not in source.function_words
        )
    if written.islower() or written == "I":
        return written != "I" and not (source.knows(written) if len(written) > 1 else written in source.forms)
    if written.lower() not in source.function_words:
        return True
    if not text[letter.start() - 1 : letter.start()].isalpha():
        return False
    after = WORD_AFTER.match(text, letter.end())
    leads_phrase = after and (case != Case.SENTENCE or after[1].lower() not in source.function_words)
    return not leads_phrase


def _marks_names(case: Case, source: Conventions) -> bool:
    """Whether a capital within the sentence is a sign of a name."""
    return case == Case.SENTENCE and not (source.capitals_vary or capitalises_nouns(source.language))


def _has_surname(name: regex.Match[str], case: Case, source: Conventions) -> bool:
    after = WORD_AFTER.match(name.string, name.end())
    if not after or not after[1].istitle() or capitalises_nouns(source.language):
        return False
    return case == Case.SENTENCE or _is_name(after[1], case, source)


def _is_name(word: str, case: Case, source: Conventions) -> bool:
    if source.in_capitals or not source.copies_names or source.knows(word):
        return False
    if any(len(part) > 2 and source.knows(part) for part in WORD.findall(word)):  # as in PDF-Dokument
        return False
    if source.complete:
        return True
    # With only the commonest words known, a capital counts only where few words have one.
    return (
        case == Case.SENTENCE and source.word_count > _MANY_WORDS and not capitalises_nouns(source.language)
    )
