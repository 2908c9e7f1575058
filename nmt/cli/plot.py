from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from nmt.cli.options import Device, Threads
from nmt.decoding.options import SearchOptions
from nmt.errors import NmtError

Beam = Annotated[int, Option(metavar="N", help="Hypotheses kept for each sentence; 1 is greedy.")]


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
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Draw a sentence's attention as a heat map, and print its translation."""
    from nmt.report.figure import MAX_PANELS, format_of, save_heat_maps

    format_of(output)
    options = SearchOptions(beam=beam)
    if len(models) > 1 and (stray := next((path for path in models[1:] if not path.exists()), None)):
        raise NmtError(
            f"{stray} does not exist. If it is a word of the sentence, put the sentence in quotes."
        )
    if len(models) > MAX_PANELS:
        raise NmtError(f"A figure holds at most {MAX_PANELS} models, not {len(models)}.")

    from nmt.checkpoint import load_model
    from nmt.devices import choose_device, tune_process
    from nmt.evaluation.alignment import check_choice, require_attention
    from nmt.evaluation.forced import METHODS
    from nmt.evaluation.systems import short_names
    from nmt.report.looking import look

    check_choice("--method", method, METHODS)
    tune_process(threads)
    panels = []
    for path, name in zip(models, short_names(models), strict=True):
        model = load_model(path, choose_device(device))
        require_attention(model, str(path))
        shown = look(model, sentence, translation, method, options)
        panels.append((name, shown if pieces else shown.by_words()))
    save_heat_maps(output, panels, mark_words=pieces)
    for _, shown in panels:
        print("".join(shown.target).strip())
