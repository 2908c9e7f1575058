from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import Beam, Device, Glossary, Threads, Verbatim, with_glossary
from nmt.errors import NmtError
from nmt.translation.options import SearchOptions


def plot(
    models: Annotated[list[Path], Argument(metavar="MODEL...", help="One model, or several side by side.")],
    sentence: Annotated[str, Argument(metavar="SENTENCE", help="The source sentence, in quotes.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")
    ] = Path("attention.png"),
    translation: Annotated[
        str | None, Option(metavar="TEXT", help="Follow this translation, not the model's own.")
    ] = None,
    pieces: Annotated[bool, Option("--pieces", help="Show the model's pieces, not words.")] = False,
    method: Annotated[
        str, Option(metavar="NAME", help="attention, attention-next or posterior, as for align.")
    ] = "attention",
    beam: Beam = SearchOptions.beam,
    glossary: Glossary = None,
    verbatim: Verbatim = False,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Draw a sentence's attention as a heat map, and print its translation."""
    from nmt.report.figure import MAX_PANELS, format_of, save_heat_maps

    format_of(output)
    options = SearchOptions(beam=beam, verbatim=verbatim)
    if len(models) > 1 and (stray := next((path for path in models[1:] if not path.exists()), None)):
        raise NmtError(
            f"{stray} does not exist. If it is a word of the sentence, put the sentence in quotes."
        )
    if len(models) > MAX_PANELS:
        raise NmtError(f"A figure holds at most {MAX_PANELS} models, not {len(models)}.")

    from nmt.alignment.aligner import check_choice, require_attention
    from nmt.backends.devices import tune_process
    from nmt.evaluation.systems import short_names
    from nmt.model.alignment import METHODS
    from nmt.report.attention import attention_of
    from nmt.store import load_model

    check_choice("--method", method, METHODS)
    tune_process(threads)
    panels = []
    for path, name in zip(models, short_names(models), strict=True):
        model = load_model(path)
        require_attention(model, str(path))
        shown = attention_of(
            model, sentence, translation, method, with_glossary(options, glossary, model.direction), device
        )
        panels.append((name, shown if pieces else shown.by_words()))
    save_heat_maps(output, panels, mark_words=pieces)
    for _, shown in panels:
        print("".join(shown.target).strip())
