"""Getting one sentence's attention out of a model."""

from nmt.backends.devices import choose_device
from nmt.backends.weights import network_of
from nmt.errors import NmtError
from nmt.model.alignment import attention_along
from nmt.report.maps import MAX_PLOT_PIECES, AttentionMap, map_of
from nmt.store import StoredModel
from nmt.text import normalize
from nmt.translation.options import SearchOptions
from nmt.translation.translator import Translator


def attention_of(
    model: StoredModel,
    sentence: str,
    translation: str | None,
    method: str,
    options: SearchOptions,
    device: str = "cpu",
) -> AttentionMap:
    """By pieces: along the given translation, or else along the one that search finds."""
    source, target = model.tokenizer.source, model.tokenizer.target
    sentence = _drawable(sentence, "The sentence", len(source.encode(normalize(sentence))))
    if translation is None:
        best = (
            Translator.load(model, device=device)
            .translate([sentence], options, attention=True)[0]
            .hypotheses[0]
        )
        if method == "attention" and (searched := map_of(best.attention, model)):
            return searched
        translation = best.text
    translation = _drawable(translation, "The translation", len(target.encode(normalize(translation))))
    network = network_of(model, choose_device(device))
    (forced,) = attention_along(network, [source.encode(sentence)], [target.encode(translation)], method)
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
