"""Stand-ins for a model, for the tests of HTML, Markdown and Word files."""

from dataclasses import replace

from nmt.formats.units import DocumentOptions, Inline, Role, Unit
from nmt.text.languages import Direction
from nmt.translation.options import SearchOptions
from nmt.translation.translator import translate_in_chunks

AWKWARD_WORDS = [
    "Hund", "läuft.", "狗", "，", "“", "*", "**", "_", "`", "~", "<b>", "</p>", "<!--", "&amp;", "&", "[",
    "](x)", "[ref]", "|", "\\", "#", "-", "1.", ">", "$", '"', "'", "!", "(", "=", "{{", "```",
]  # fmt: skip


def options_for(source="en", target="de", encoding=None):
    return DocumentOptions("d", Direction(source, target), encoding)


def through(read, content, translate, *options):
    """`translate` takes all of a document's units."""
    document = read(content.encode() if isinstance(content, str) else content, options_for(*options))
    return document.write(translate(document.units))


def identity(units):
    return units


def with_text(change):
    def translate(units):
        return [
            Unit(tuple(change(part) if isinstance(part, str) else part for part in unit.parts))
            for unit in units
        ]

    return translate


capitals = with_text(str.upper)


def sketch(unit):
    """Its text, with ‹ and › for a pair, ▪ for a WORD, ° for a MARK and ¦ for a BREAK, but for those at its edges."""
    signs = {Role.OPEN: "‹", Role.CLOSE: "›", Role.WORD: "▪", Role.MARK: "°", Role.BREAK: "¦"}
    return "".join(part if isinstance(part, str) else signs[part.role] for part in unit.parts).strip("¦")


def rearranged(*order):
    """Translates one unit as these strings and, for each number, the unit's code of that number."""

    def translate(units):
        (unit,) = units
        codes = [part for part in unit.parts if isinstance(part, Inline)]
        return [Unit(tuple(codes[each] if isinstance(each, int) else each for each in order))]

    return translate


def by_model(translator):
    def translate(units):
        chunks = translate_in_chunks(translator, units, SearchOptions(beam=1, max_length=4))
        return [best.unit for chunk in chunks for best, *_ in chunk]

    return translate


def shuffling(random, words=AWKWARD_WORDS):
    """Writes any words, and moves pairs and WORDs as far as a translation may."""

    def text_for(text):
        if not any(map(str.isalpha, text)):
            return text
        chosen = [*random.choices(words, k=random.randrange(3)), "Wort"]
        random.shuffle(chosen)
        return (
            text[: len(text) - len(text.lstrip())]
            + random.choice(["", " "]).join(chosen)
            + text[len(text.rstrip()) :]
        )

    def shuffled(children):
        """Each child is a list of parts. One with a MARK or a BREAK stays, and nothing crosses it."""
        parts, free = [], []
        for child in [*children, None]:
            if child and not any(getattr(part, "role", None) in (Role.MARK, Role.BREAK) for part in child):
                free.append(child)
                continue
            if any(isinstance(part, str) and part.strip() for each in free for part in each):
                inner = (
                    free[1:-1]
                    if any(isinstance(each[0], str) and each[0].isspace() for each in free)
                    else free
                )
                order = iter(random.sample(inner, len(inner)))
                free = [next(order) if any(each is one for one in inner) else each for each in free]
            parts += [part for each in [*free, child or []] for part in each]
            free = []
        return parts

    def translated(unit):
        levels = [[]]
        for part in unit.parts:
            if isinstance(part, str):
                levels[-1].append([text_for(part)])
            elif part.role == Role.OPEN:
                levels.append([[part]])
            elif part.role == Role.CLOSE:
                opening, *children = levels.pop()
                levels[-1].append([*opening, *shuffled(children), part])
            else:
                levels[-1].append([part])
        return replace(unit, parts=tuple(shuffled(levels[0])))

    return lambda units: [translated(unit) for unit in units]
