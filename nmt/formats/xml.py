"""Parsing TMX and XLIFF, and what their inline codes stand for. No DTD or entity is ever loaded."""

import re
from collections.abc import Container
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from nmt.errors import NmtError
from nmt.text.tokens import Token, find_tokens

MAX_NESTING = 32

# The elements that stand for the original document's markup.
CODES = frozenset({"bpt", "ept", "it", "ph", "ut", "x", "bx", "ex", "sc", "ec"})
# The attributes for the source's and the target's language, in XLIFF 1 and in XLIFF 2.
LANGUAGE_ATTRIBUTES = (("source-language", "srcLang"), ("target-language", "trgLang"))
UNFINISHED = ("new", "needs-translation")

_CONTEXTS = ("x-gettext-msgctxt", "x-context", "context")
_BREAK = re.compile(
    r"<(\w+:)?(br|tab)\b|^\\(n|t|line|par|tab) ?$|^(x-|xlf:)?(lb|cb|pb|br|tab|linebreak)$|^\s+$",
    re.IGNORECASE,
)
_DECLARED = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["'](?!utf|UTF|[uU]nicode)([\w.-]+)""")


def first_attribute(element: Element, *names: str) -> str:
    return next(filter(None, map(element.get, names)), "")


def original_of(code: Element) -> str:
    """What an inline code was in the original document, if it says."""
    return "".join(code.itertext()) or first_attribute(code, "equiv-text", "equiv", "disp")


def is_break(code: Element) -> bool:
    hints = (original_of(code), *(code.get(name, "") for name in ("type", "ctype", "subType")))
    return any(map(_BREAK.search, hints))


def placeholder_of(code: Element) -> str:
    """Such as {0} or %s. Nothing, for a code that stands for anything else."""
    original = original_of(code)
    if code.tag not in ("ph", "x") or not original.startswith(("{", "%", "$")) or "\\" in original:
        return ""
    return original if find_tokens(original) == [Token(0, len(original))] else ""


def context_of(unit: Element) -> str:
    """What XLIFF 1 or TMX says of where a text is used."""
    notes = (each for each in unit.iter() if (each.get("context-type") or each.get("type")) in _CONTEXTS)
    return next((each.text or "" for each in notes), unit.get("resname", "")).strip()


def declared_encoding(head: bytes) -> str | None:
    """Unless it is one of Unicode's, which a byte order mark tells better."""
    declared = _DECLARED.match(head)
    return declared[1].decode() if declared else None


class Parser:
    """Gives each unit as a tree, and XLIFF's headers bare, by expat. lxml loses count of lines past 65,535."""

    def __init__(self, name: str, unit_tags: Container[str]) -> None:
        self.name, self.unit_tags = name, unit_tags
        self.parser = expat.ParserCreate("utf-8")
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.StartDoctypeDeclHandler = self._doctype
        self.parser.SkippedEntityHandler = self._entity
        self.found: list[tuple[int, Element]] = []
        self.tree = TreeBuilder()
        self.depth = self.unit_depth = self.line = 0  # unit_depth is 0 outside a unit

    def feed(self, chunk: str, is_last: bool = False) -> list[tuple[int, Element]]:
        try:
            self.parser.Parse(chunk, is_last)
        except expat.ExpatError as error:
            cause = "the file is cut short" if is_last else expat.ErrorString(error.code)
            raise self.fault(f"not well-formed XML: {cause}") from None
        found, self.found = self.found, []
        return found

    def fault(self, cause: str) -> NmtError:
        line = self.parser.CurrentLineNumber
        return NmtError(f"{cause}.", "Fix it, or export it again.", file=self.name, line=line)

    def _doctype(self, name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise self.fault("its DOCTYPE declares entities or a DTD of its own, which nmt never loads")

    def _entity(self, name: str, is_parameter: bool) -> None:
        raise self.fault(f"the entity &{name}; is not part of XML, and nmt never loads a DTD")

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.depth += 1
        tag = tag.rpartition(":")[2]
        if self.depth > MAX_NESTING:
            raise self.fault(f"tags nest deeper than the limit of {MAX_NESTING} levels")
        if not self.unit_depth and tag in self.unit_tags:
            self.tree = TreeBuilder()
            self.unit_depth = self.depth
            self.line = self.parser.CurrentLineNumber
            self.parser.CharacterDataHandler = self.tree.data
        if self.unit_depth:
            self.tree.start(tag, attributes)
        elif tag in ("xliff", "file"):
            self.found.append((self.parser.CurrentLineNumber, Element(tag, attributes)))

    def _end(self, tag: str) -> None:
        if self.unit_depth:
            element = self.tree.end(tag.rpartition(":")[2])
            if self.depth == self.unit_depth:
                self.found.append((self.line, element))
                self.unit_depth = 0
                self.parser.CharacterDataHandler = None
        self.depth -= 1
