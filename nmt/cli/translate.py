import json
import logging
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from nmt.cli.options import Encoding, Model, SearchFlags, exit_on_sigterm, with_glossary, with_search_flags
from nmt.cli.streams import (
    STDIN,
    check_outputs,
    count_lines,
    destinations,
    input_file,
    input_name,
    line_blocks,
    open_input,
    suffix_of,
)
from nmt.errors import NmtError
from nmt.files.atomic import atomic_file
from nmt.formats.pairs import look_ahead
from nmt.progress import progress
from nmt.translation.results import Hypothesis, Translation, word_links

logger = logging.getLogger(__name__)


class Format(StrEnum):
    text = "text"
    jsonl = "jsonl"


@with_search_flags
def translate(
    model: Model,
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE...]", help="Text, subtitles, PO or HTML. Default: stdin.")
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="PATH", help="A file; a folder for several files.")
    ] = None,
    form: Annotated[
        Format, Option("--format", help="jsonl adds scores and further hypotheses.")
    ] = Format.text,
    n_best: Annotated[int, Option(metavar="N", help="Hypotheses for each line, in jsonl.")] = 1,
    attention: Annotated[bool, Option("--attention", help="Add attention weights, in jsonl.")] = False,
    links: Annotated[bool, Option("--links", help="Add links between words, in jsonl.")] = False,
    input_format: Annotated[
        str | None, Option(metavar="KIND", help="text, srt, vtt, po or html. Default: by the file's name.")
    ] = None,
    encoding: Encoding = None,
    *,
    search: SearchFlags,
) -> None:
    """Translate files or stdin: a line out for each line in, or a document in its own format."""
    from nmt.formats.documents import READERS, check_plain_text
    from nmt.formats.units import DocumentOptions
    from nmt.translation.translator import translate_in_chunks, translate_lines

    options = search.options(encoding, n_best=n_best, attention=attention or links)
    if form == Format.text and options.attention:
        raise NmtError("--attention and --links need --format jsonl.")
    if form == Format.text and n_best > 1:
        logger.warning("text has one line for each line in. Add --format jsonl to see all %d best.", n_best)
    inputs = files or [STDIN]
    read = [*map(input_file, inputs), *filter(None, [search.dictionary, search.glossary])]
    if input_format not in (None, "text", *READERS):
        raise NmtError(f"--input-format {input_format}: use text, srt, vtt, po or html.")
    kinds = [input_format or ("text" if options.verbatim else suffix_of(path)) for path in inputs]
    if READERS.keys() & kinds and (options.verbatim or form == Format.jsonl):
        flag = "--verbatim" if options.verbatim else "--format jsonl"
        raise NmtError(
            f"A document comes out in its own format. Leave out {flag}, or use --input-format text."
        )

    translator = search.load(model)
    languages = (translator.source_language, translator.target_language)
    options = with_glossary(options, search.glossary, languages, encoding)
    outputs: list[Path | None] = [None] * len(inputs)
    if output not in (None, "-", "/dev/stdout"):
        outputs = [*destinations(inputs, str(output), languages, form == Format.jsonl)]
    check_outputs(outputs, read, [model, *(search.ensemble or ())])
    exit_on_sigterm()

    def document(path: Path, kind: str, bar: Any) -> Iterator[str]:
        with open_input(path) as stream:
            document = READERS[kind](
                stream.read(), DocumentOptions(input_name(path), translator.model.direction, encoding)
            )
        bar.reset(len(document.units))
        chunks = translate_in_chunks(translator, document.units, options, bar.update)
        yield document.write([renderings[0].unit for chunk in chunks for renderings in chunk]).decode()

    def lines(path: Path, kind: str, bar: Any) -> Iterator[str]:
        first, blocks = look_ahead(line_blocks(path, encoding), 1)
        if first and not (input_format or options.verbatim):
            check_plain_text(first[0], input_name(path), kind)
        for chunk in translate_lines(translator, blocks, options, bar.update):
            yield "".join(
                (each.text if form == Format.text else _json(each, attention, links)) + "\n" for each in chunk
            )

    for path, kind, destination in zip(inputs, kinds, outputs, strict=True):
        name, total = input_name(path), count_lines(path) if sys.stderr.isatty() else None
        show = not (path == STDIN and sys.stdin.isatty())
        with (
            atomic_file(destination) if destination else nullcontext(sys.stdout.buffer) as stream,
            progress(show=show, total=total, desc=name, unit=" lines", unit_scale=True) as bar,
        ):
            for text in (document if kind in READERS else lines)(path, kind, bar):
                bar.clear()
                stream.write(text.encode("utf-8", "backslashreplace"))
                stream.flush()


def _json(translation: Translation, attention: bool, links: bool) -> str:
    hypotheses = [
        _fields(hypothesis, translation.source, attention, links) for hypothesis in translation.hypotheses
    ]
    line = json.dumps({"source": translation.source, "hypotheses": hypotheses}, ensure_ascii=False)
    for separator in "\x85\u2028\u2029":  # JSON allows them bare, but some readers end a line there
        line = line.replace(separator, f"\\u{ord(separator):04x}")
    return line


def _fields(hypothesis: Hypothesis, source: str, attention: bool, links: bool) -> dict[str, Any]:
    fields: dict[str, Any] = {"text": hypothesis.text, "score": hypothesis.score, "faults": hypothesis.faults}
    attended = hypothesis.attention
    if attention:
        fields["attention"] = attended and vars(attended) | {
            "weights": [[round(weight, 6) for weight in row] for row in attended.weights]
        }
    if links:
        fields["links"] = attended and word_links(attended, source)
    return fields
