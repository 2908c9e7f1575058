"""Getting one sentence's attention out of a model."""

from nmt.alignment.weights import attention_along
from nmt.backends.devices import choose_device
from nmt.backends.weights import network_of
from nmt.errors import NmtError
from nmt.report.maps import MAX_PLOT_PIECES, AttentionMap, map_of
from nmt.store.model import StoredModel
from nmt.text import normalize
from nmt.tokenizer import Vocabulary
from nmt.translation.options import SearchOptions
from nmt.translation.results import Fault
from nmt.translation.translator import Translator


def attention_of(
    model: StoredModel,
    sentence: str,
    translation: str | None,
    method: str,
    options: SearchOptions,
    device: str = "cpu",
) -> AttentionMap:
    """Get the attention between pieces, along the given translation or else the one that search finds."""
    source, target = model.tokenizer.source, model.tokenizer.target
    sentence = _drawable(sentence, "The sentence", source)
    if translation is None:
        (found,) = Translator.load(model, device=device).translate([sentence], options, attention=True)
        best = found.hypotheses[0]
        if Fault.FOREIGN in best.faults and best.text == sentence:
            raise NmtError(f"The model reads {model.direction.source}, and not this sentence's script.")
        if method == "attention" and (searched := map_of(best.attention)):
            return searched
        translation = best.text
    translation = _drawable(translation, "The translation", target)
    network = network_of(model, choose_device(device))
    (forced,) = attention_along(network, [source.encode(sentence)], [target.encode(translation)], method)
    return AttentionMap.of_pieces(source.surfaces(sentence), target.surfaces(translation), *forced)


def _drawable(text: str, name: str, vocabulary: Vocabulary) -> str:
    text = normalize(text)
    if not text:
        raise NmtError(f"{name} is empty, so there is nothing to draw.")
    if (pieces := len(vocabulary.encode(text))) > MAX_PLOT_PIECES:
        cause = f"{name} has {pieces:,} pieces, and a plot holds {MAX_PLOT_PIECES}."
        raise NmtError(cause, "Plot a part of it.")
    return text
