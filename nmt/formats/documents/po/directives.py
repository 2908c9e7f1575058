"""The grammars of format strings that gettext's flags name: c-format, python-brace-format and the rest.

In a pattern, `name` matches where a directive says which argument it takes. `odd` matches where it takes none, or
several, or is in some other way not to be moved. Any other directive takes the next argument.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import regex

from nmt.formats.documents.strings import with_codes, with_markup
from nmt.formats.documents.units import Inline, Part, Role, Unit
from nmt.formats.edits import Edit, edited


@dataclass(frozen=True)
class Grammar:
    directive: str
    escapes: Mapping[str, str]  # how each special character is written as itself
    numbered: Callable[[str, int], str] | None = None  # makes a directive take the argument with this index


def _printf(
    flags: str = "", name: str = r"\d+\$", conversion: str = "[a-zA-Z]", numbers: bool = True
) -> Grammar:
    amount = r"(?:\d+|(?P<odd>\*)(?:\d+\$)?)?"
    directive = rf"%(?P<name>{name})?(?:[-+ #0]{flags})*{amount}(?:\.{amount})?(?:{conversion})"
    return Grammar(directive, {"%": "%%"}, _with_dollar if numbers else None)


def _with_dollar(directive: str, index: int) -> str:
    return f"%{index + 1}${directive[1:]}"


def _with_index(directive: str, index: int) -> str:
    return f"{{{index}{directive[1:]}"


_SIZED = "[hlLqjzZt]*[a-zA-Z@]"
_BRACES = Grammar(
    r"\{(?P<name>[^{}:!.]+)?+(?:[^{}]|(?P<odd>\{[^{}]*\}))*+\}", {"{": "{{", "}": "}}"}, _with_index
)
_GRAMMARS = {
    "c objc": _printf("|['I]", conversion=rf"(?P<odd>m)|<PRI\w+>|{_SIZED}"),
    "awk elisp librep javascript": _printf("|[I^]"),
    "tcl": _printf(conversion="[hl]*[a-zA-Z]"),
    "php": _printf("|'.", conversion="l?[a-zA-Z]"),
    "perl": _printf(r"|(?P<odd>\*)?v", conversion="(?:[hlLqV]+|I32|I64)?[a-zA-Z_]"),
    "python": _printf(name=r"\((?:[^()]|\([^()]*\))*+\)", conversion="[hlL]?[a-zA-Z]", numbers=False),
    "lua d": _printf(numbers=False),
    "go": _printf(name=r"\[\d+\]", numbers=False),
    "object-pascal": _printf(r"|\d*:", name="(?!)", numbers=False),
    "ruby": _printf(name=r"\d+\$|<\w+>", conversion=r"(?P<name>\{\w+\}|<\w+>[-+ #\d.]*[a-zA-Z])|[a-zA-Z]"),
    "java-printf": _printf("|[,(]|(?P<odd><)", conversion="(?P<odd>n)|[tT]?[a-zA-Z]"),
    "boost": _printf("|['_=]", name=r"\d+[$%]", conversion=rf"(?<=\d%)|(?P<odd>\|[^|]*\||t|T.)|{_SIZED}"),
    "gcc-internal gfc-internal": _printf("|q", conversion="(?P<odd>[<>'{}]|[mrRZCL])|[lw]*[a-zA-Z@]"),
    "python-brace csharp c++ rust": _BRACES,
    "java": Grammar(
        r"(?P<name>\{(?:[^{}]|\{[^{}]*\})*+\})|(?P<odd>'[^']*'?)", {"'": "''", "{": "'{'", "}": "'}'"}
    ),
    "perl-brace": Grammar(r"(?P<name>\{[a-zA-Z_]\w*\})", {}),
    "sh": Grammar(r"(?P<name>\$(?:\w+|\{\w+\})?)", {}),
    "qt qt-plural kde kde-kuit": Grammar(r"(?P<name>%L?(?:\d\d?|n))", {}),
    "ycp smalltalk": Grammar(r"(?P<name>%\d)", {"%": "%%"}),
    "lisp scheme": Grammar(r"(?P<odd>~(?:[-+\d,#vV:@]|'.)*+(?:/[^/]*/|\n *|.))", {"~": "~~"}),
}
_BY_FLAG = {f"{name}-format": grammar for names, grammar in _GRAMMARS.items() for name in names.split()}
_SPACE_INSIDE_TAGS = regex.compile(r" (?<=<\w[^<>]{0,500}(?<!/)> )| (?=</\w)")
_TYPE = regex.compile(r"(?:[a-zA-Z@]+|<PRI\w+>)$")
_PAGE_BREAK = r"(?P<break>[\v\f\r\x1c-\x1f])"  # the pipeline would take it for a space


class Syntax:
    """What an entry's flags say of its text. With no format flag, it has no directives."""

    def __init__(self, grammars: Sequence[Grammar]) -> None:
        escapes = {character: written for each in grammars for character, written in each.escapes.items()}
        self._escapes = str.maketrans(escapes)
        self._literals = {written: character for character, written in escapes.items()}
        self._numbered = grammars[0].numbered if len(grammars) == 1 else None
        literal = "|".join(map(regex.escape, self._literals)) or "(?!)"
        choices = [f"(?P<literal>{literal})", _PAGE_BREAK, *(each.directive for each in grammars)]
        self._pattern = regex.compile("|".join([*choices, "(?!)(?P<name>)(?P<odd>)"]), regex.ASCII)

    def directives(self, text: str) -> list[regex.Match[str]]:
        return [found for found in self._pattern.finditer(text) if not (found["literal"] or found["break"])]

    def parts(self, text: str) -> tuple[Part, ...]:
        is_fixed = self._keeps_order(text)
        tagged = list(self._with_tags(text))
        # Tags move with their words, which they may not if a directive inside one has to keep its place.
        has_directive_in_tag = any(
            isinstance(part, Inline) and self.directives(part.markup) for part in tagged
        )
        if is_fixed and has_directive_in_tag and len(self.directives(text)) > 1:
            tagged = [
                part if isinstance(part, str) else replace(part, role=Role.WORD, ordered=True)
                for part in tagged
            ]

        def code_for(found: regex.Match[str]) -> Part:
            if found["literal"]:
                return self._literals[found[0]]
            if found["break"]:
                return Inline(Role.BREAK, found[0])
            return Inline(Role.WORD, found[0], text=found[0], ordered=is_fixed)

        return with_codes(tagged, self._pattern, code_for)

    def written(self, source: Unit, translation: Unit) -> str | None:
        """None if the translation's own words would be read as a directive, and no escape can prevent it."""
        text = translation.written(lambda words: words.translate(self._escapes))
        if any(code.ordered and code.markup.startswith("</") for code in source.codes):
            text = _SPACE_INSIDE_TAGS.sub("", text)  # as words, they were given spaces around them
        own = [(code, found) for code in source.codes for found in self.directives(code.markup)]
        indices: dict[Inline, list[int]] = {}
        for index, (code, _) in enumerate(own):
            indices.setdefault(code, []).append(index)
        order = [index for code in translation.codes for index in indices.get(code, [])]
        found = self.directives(text)
        if [each[0] for each in found] != [own[index][1][0] for index in order]:
            return None
        if order == sorted(order) or not self._numbered or any(each["name"] for each in found):
            return text
        numbered = zip(found, order, strict=True)
        return edited(text, [Edit(*each.span(), self._numbered(each[0], index)) for each, index in numbered])

    def takes_part_of(self, text: str, other: str) -> bool:
        """Whether `text` works with the arguments of `other`, though it may leave some out."""
        own, given = ([each[0] for each in self.directives(message)] for message in (text, other))
        if all(each["name"] for each in self.directives(other)):
            return set(own) <= set(given)
        return own == (given[: len(own)] if self._numbered else given)  # Python's % must use them all

    def fits(self, translation: str, source: str) -> bool:
        """Whether someone else's translation takes just the source's arguments, however it numbers them."""
        return self._arguments(translation) == self._arguments(source)

    def _arguments(self, text: str) -> dict[str, str]:
        """The type of each directive, by its name or its number."""
        found = [each for each in self.directives(text) if not each["odd"]]
        if self._numbered and not any(each["name"] for each in found):
            found = self.directives("".join(self._numbered(each[0], at) for at, each in enumerate(found)))
        return {each["name"] or str(at): "".join(_TYPE.findall(each[0])) for at, each in enumerate(found)}

    def _with_tags(self, text: str) -> Iterator[Part]:
        """Directives are hidden meanwhile, or the stars of "%*s of %*s" could pass for emphasis."""
        hidden = edited(text, [Edit(*each.span(), "x" * len(each[0])) for each in self.directives(text)])
        done = 0
        for part in with_markup([hidden]):
            own = text[done : done + len(str(Unit((part,))))]
            done += len(own)
            yield own if isinstance(part, str) else replace(part, markup=own)

    def _keeps_order(self, text: str) -> bool:
        found = self.directives(text)
        unnamed = [each for each in found if not each["name"]]
        if any(each["odd"] for each in found):
            return True
        return bool(unnamed) and (not self._numbered or len(unnamed) < len(found))


def syntax_of(flags: Iterable[str]) -> Syntax:
    names = {flag.removeprefix("possible-") for flag in flags}
    return _syntax(tuple(sorted(names & _BY_FLAG.keys())))


@cache
def _syntax(flags: tuple[str, ...]) -> Syntax:
    return Syntax([_BY_FLAG[flag] for flag in flags])
