"""Stand-ins for a model, with which a document's reader and writer are tested alone. Each takes and gives a unit."""

from itertools import groupby
from random import Random

from nmt.formats.documents.readers import READERS
from nmt.formats.documents.units import DocumentOptions, Inline, Role, Unit, has_words
from nmt.text.languages import Direction
from nmt.translation.options import SearchOptions
from nmt.translation.translator import translate_in_chunks

# What means something in one format or another.
AWKWARD_WORDS = [
    "Hund", "läuft.", "狗", "在跑。", "，", "“", "*", "**", "_", "`", "~", "<", "<b>", "</p>", "<!--", "-->", "]]>",
    "&amp;", "&", "[", "](x)", "[ref]", "|", "\\", "#", "-", "1.", ">", "$", "$a", '"', "'", "!", "(", "=", "{", "}",
    "{0}", "{{", "%", "%s", "```",
]  # fmt: skip


def read(kind, content, languages=("en", "de")):
    content = content if isinstance(content, bytes) else content.encode()
    return READERS[kind](content, DocumentOptions(f"d.{kind}", Direction(*languages)))


def through(kind, content, translate, languages=("en", "de")):
    document = read(kind, content, languages)
    written = document.write([translate(unit) for unit in document.units])
    return written if kind == "docx" else written.decode()


def texts(kind, content):
    """What the model would be given."""
    return [str(unit) for unit in read(kind, content).units]


def sketches(kind, content):
    return [sketch(unit) for unit in read(kind, content).units]


def sketch(unit):
    """Its text, with ‹ and › for a pair, ▪ for a WORD, ° for a MARK and ¦ for a BREAK, but for those at its edges."""
    signs = {Role.OPEN: "‹", Role.CLOSE: "›", Role.WORD: "▪", Role.MARK: "°", Role.BREAK: "¦"}
    return "".join(part if isinstance(part, str) else signs[part.role] for part in unit.parts).strip("¦")


def identity(unit):
    return unit


def with_text(change):
    return lambda unit: Unit(tuple(change(part) if isinstance(part, str) else part for part in unit.parts))


capitals = with_text(str.upper)


def saying(*parts):
    """Writes these parts, where a number stands for that one of the unit's codes."""
    return lambda unit: Unit(tuple(unit.codes[part] if isinstance(part, int) else part for part in parts))


def by_model(translator):
    def translate(unit):
        (chunk,) = translate_in_chunks(translator, [unit], SearchOptions(beam=1, max_length=6))
        return chunk[0][0].unit

    return translate


def shuffling(seed, words=AWKWARD_WORDS):
    """Writes any words, and moves the codes as far as a Unit's contract allows."""
    random = Random(seed)

    def reworded(text):
        if not has_words(text):
            return text
        chosen = [*random.choices(words, k=random.randrange(3)), "Wort"]
        random.shuffle(chosen)
        return text.replace(text.strip(), random.choice(["", " "]).join(chosen))

    def moved(children):
        """Each child is a string, a code or a whole pair, as a list of parts."""
        if not any(has_words(part) for child in children for part in child):
            return children
        fixed = filter(_keeps_order, children)
        mixed = random.sample(children, len(children))
        return [next(fixed) if _keeps_order(child) else child for child in mixed]

    def shuffled(children):
        stretches = [list(stretch) for _, stretch in groupby(children, _is_barrier)]
        ordered = [stretch if _is_barrier(stretch[0]) else moved(stretch) for stretch in stretches]
        return [part for stretch in ordered for child in stretch for part in child]

    def translate(unit):
        levels = [[]]
        for part in unit.parts:
            if isinstance(part, str):
                levels[-1].append([reworded(part)])
            elif part.role == Role.OPEN:
                levels.append([[part]])
            elif part.role == Role.CLOSE:
                opening, *children = levels.pop()
                levels[-1].append([*opening, *shuffled(children), part])
            else:
                levels[-1].append([part])
        return Unit(tuple(shuffled(levels[0])))

    return translate


def _keeps_order(parts):
    return any(isinstance(part, Inline) and (part.ordered or part.role == Role.MARK) for part in parts)


def _is_barrier(parts):
    return any(isinstance(part, Inline) and part.role == Role.BREAK for part in parts)
