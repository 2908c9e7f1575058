"""`nmt plot`."""

from nmt.alignment.aligner import require_attention
from nmt.commands.options import PlotFlags
from nmt.commands.outputs import check_outputs
from nmt.commands.process import Process
from nmt.commands.terms import read_terms
from nmt.errors import NmtError
from nmt.evaluation.systems import short_names
from nmt.report.attention import attention_of
from nmt.report.figure import MAX_PANELS, HeatMaps, draw, format_of
from nmt.store import load_model
from nmt.translation.options import SearchOptions


def plot(options: PlotFlags, process: Process, saves: bool = True) -> tuple[HeatMaps, list[str]]:
    """Draw the models' attention, and save it. Also gives each model's translation."""
    if saves:
        format_of(options.output)
        check_outputs([options.output], [options.glossary] if options.glossary else [])
    for path in options.models[1:]:
        if not path.exists():
            raise NmtError(
                f"{path} does not exist.", "If it is a word of the sentence, put the sentence in quotes."
            )
    if len(options.models) > MAX_PANELS:
        raise NmtError(f"A figure holds at most {MAX_PANELS} models, not {len(options.models)}.")
    process.use_threads(options.threads)
    panels = []
    for path, name in zip(options.models, short_names(options.models), strict=True):
        model = load_model(path).facing(options.src, options.tgt)
        require_attention(model, str(path))
        glossary = read_terms(options.glossary, model.direction) if options.glossary else None
        search = SearchOptions(beam=options.beam, verbatim=options.verbatim, glossary=glossary)
        shown = attention_of(
            model, options.sentence, options.translation, options.method, search, options.device
        )
        panels.append((name, shown if options.pieces else shown.by_words()))
    figure = draw(panels, mark_words=options.pieces)
    if saves:
        figure.save(options.output)
    return figure, ["".join(shown.target).strip() for _, shown in panels]
