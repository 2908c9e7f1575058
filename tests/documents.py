"""Stand-ins for a model, with which a document's reader and writer are tested alone."""

import random
from dataclasses import replace

from nmt.formats.documents import READERS
from nmt.formats.units import DocumentOptions, Inline, Role, Unit
from nmt.text.languages import Direction

# What means something in one format or another.
AWKWARD_WORDS = [
    "Hund",
    "狗",
    "在跑。",
    "%",
    "%s",
    "{",
    "}",
    "{0}",
    "$a",
    "~",
    "'",
    '"',
    "\\",
    "<",
    "&",
    "_",
    "]]>",
    "-->",
]


def read(kind, content, languages=("en", "de"), encoding=None):
    content = content if isinstance(content, bytes) else content.encode()
    return READERS[kind](content, DocumentOptions(f"d.{kind}", Direction(*languages), encoding))


def through(kind, content, translate, languages=("en", "de")):
    """`translate` takes and gives a unit."""
    document = read(kind, content, languages)
    return document.write([translate(unit) for unit in document.units]).decode()


def through_model(kind, content, translator):
    from nmt.translation.options import SearchOptions
    from nmt.translation.translator import translate_in_chunks

    document = read(kind, content, translator.model.direction)
    chunks = translate_in_chunks(translator, document.units, SearchOptions(beam=1, max_length=6))
    return document.write([renderings[0].unit for chunk in chunks for renderings in chunk]).decode()


def texts(kind, content):
    """What the model would be given."""
    return [str(unit) for unit in read(kind, content).units]


def identity(unit):
    return unit


def capitals(unit):
    return replace(unit, parts=tuple(part.upper() if isinstance(part, str) else part for part in unit.parts))


def saying(*parts):
    """Writes these parts, where a number stands for that one of the unit's codes."""

    def translate(unit):
        codes = [part for part in unit.parts if isinstance(part, Inline)]
        return Unit(tuple(codes[part] if isinstance(part, int) else part for part in parts))

    return translate


def shuffling(seed, words=AWKWARD_WORDS):
    """Writes other words, and moves the codes as far as a Unit's contract allows."""
    generator = random.Random(seed)

    def shuffled(parts):
        """Up to the CLOSE of the pair that is open."""
        items = []
        for part in parts:
            if isinstance(part, str):
                count = generator.randint(1, 3) if part.strip() else 0
                items += [[f" {word}"] for word in generator.choices(words, k=count)]
            elif part.role == Role.OPEN:
                items.append([part, *shuffled(parts)])
            elif part.role == Role.CLOSE:
                return [*moved(items), part]
            else:
                items.append([part])
        return moved(items)

    def moved(items):
        fixed = iter(filter(_keeps_order, items))
        mixed = generator.sample(items, len(items))
        return [part for item in mixed for part in (next(fixed) if _keeps_order(item) else item)]

    def translate(unit):
        if not any(isinstance(part, str) and part.strip() for part in unit.parts):
            return unit
        parts = shuffled(iter(unit.parts))
        if isinstance(parts[0], str):
            parts[0] = parts[0].lstrip()
        text = "".join(part if isinstance(part, str) else "x" for part in unit.parts)
        return Unit((text[: len(text) - len(text.lstrip())], *parts, text[len(text.rstrip()) :]))

    return translate


def _keeps_order(parts):
    codes = [part for part in parts if isinstance(part, Inline)]
    return any(code.ordered or code.role in (Role.MARK, Role.BREAK) for code in codes)
