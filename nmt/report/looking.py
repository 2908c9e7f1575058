"""Getting a sentence's attention out of a model."""

from nmt.checkpoint import StoredModel
from nmt.errors import NmtError
from nmt.evaluation.forced import force
from nmt.report.attention_map import AttentionMap
from nmt.text import normalize
from nmt.translator import Attention, SearchOptions, Translator

MAX_PLOT_PIECES = 300


def map_of(attention: Attention | None, model: StoredModel) -> AttentionMap | None:
    if attention is None or not attention.source_pieces or not attention.target_pieces:
        return None
    return AttentionMap.of_pieces(
        attention.source_pieces,
        attention.target_pieces,
        attention.weights,
        attention.positions,
        model.config.model.attention.half_width,
    )


def look(
    model: StoredModel, sentence: str, translation: str | None, method: str, options: SearchOptions
) -> AttentionMap:
    """By pieces: along the given translation, or else along the one that search finds."""
    source, target = model.tokenizer.source, model.tokenizer.target
    sentence = _drawable(sentence, "The sentence", len(source.encode(normalize(sentence))))
    if translation is None:
        best = Translator([model]).translate([sentence], options, attention=True)[0].hypotheses[0]
        if method == "attention" and (searched := map_of(best.attention, model)):
            return searched
        translation = best.text
    translation = _drawable(translation, "The translation", len(target.encode(normalize(translation))))
    (forced,) = force(model.network, [source.encode(sentence)], [target.encode(translation)], method)
    half_width = model.config.model.attention.half_width
    return AttentionMap.of_pieces(
        source.surfaces(sentence), target.surfaces(translation), *forced, half_width
    )


def _drawable(text: str, name: str, pieces: int) -> str:
    if not normalize(text):
        raise NmtError(f"{name} is empty, so there is nothing to draw.")
    if pieces > MAX_PLOT_PIECES:
        raise NmtError(
            f"{name} has {pieces:,} pieces, and a plot holds {MAX_PLOT_PIECES}. Plot a part of it."
        )
    return normalize(text)
