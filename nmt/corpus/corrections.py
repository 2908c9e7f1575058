"""A few pairs to fine-tune a model on. They are trained among the model's own pairs, so that it forgets little."""

import logging
import random
import re
from pathlib import Path

from nmt.corpus.bitexts import HELD_OUT, Bitext
from nmt.corpus.cleaning import sentence_key
from nmt.corpus.of_model import find_corpus
from nmt.corpus.options import PrepareOptions
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.store import load_model
from nmt.text import normalize
from nmt.text.languages import Direction

logger = logging.getLogger(__name__)

MOST_CORRECTIONS = 500
SETTINGS = ("training.epochs=1", "optimizer.learning_rate=0.0005")
_TIMES = 160  # that each correction is trained on
_MOST_REPLAYED = 30_000

Pairs = list[tuple[str, str]]


def are_corrections(bitexts: list[Bitext], request: PrepareOptions) -> bool:
    """Unless the user has said what to hold out, or how to weigh the pairs."""
    chosen = request.valid, request.test, request.repeat, request.train_only, request.mono
    has_sizes = request.valid_size is not None or request.test_size is not None
    read = sum(len(bitext.ledger.outcomes) for bitext in bitexts)
    return not any(chosen) and not has_sizes and read <= MOST_CORRECTIONS


def add_own_pairs(bitexts: list[Bitext], model: Path, request: PrepareOptions) -> None:
    """Validation is on the model's own set and on the corrections, so it weighs what is lost against what is learnt."""
    corpus = find_corpus(model, load_model(model))
    if corpus and corpus.folder.resolve() == request.out.resolve():
        raise NmtError(f"{request.out} is the corpus that {model} was trained on.", "Name another `out`.")
    for bitext in bitexts:
        own = _pairs_of(corpus, bitext.languages) if corpus else {}
        if not own:
            logger.warning(
                "The corpus that %s was trained on is not at hand, so fine-tuning may make it forget. "
                "Prefer --memory, or prepare that corpus again in its old place.",
                model,
            )
        corrections = [(_untagged(source), _untagged(target)) for source, target in bitext.kept_pairs()]
        corrected = {sentence_key(source) for source, _ in corrections}
        others = {
            split: [pair for pair in own.get(split, []) if sentence_key(normalize(pair[0])) not in corrected]
            for split in ("train", *HELD_OUT)
        }
        replayed = random.Random(request.seed).sample(
            others["train"], min(len(others["train"]), _MOST_REPLAYED)
        )
        bitext.added = corrections * (_TIMES - 1) + replayed
        bitext.replayed = len(replayed)
        bitext.held_out = {"valid": others["valid"] + corrections, "test": others["test"]}


def _untagged(text: str) -> str:
    """A model never reads the numbered tags of a review sheet."""
    return normalize(re.sub(r"</?[0-9]+/?>", "", text)) or text


def _pairs_of(corpus: PreparedCorpus, direction: Direction) -> dict[str, Pairs]:
    for bitext in corpus.layout.bitexts:
        for faced in (bitext, bitext.opposite):
            if faced.label == direction.label:
                own = corpus.facing(faced)
                train = list(zip(*own.train_sample(), strict=True))
                return {"train": train, **{split: own.text(split) for split in HELD_OUT}}
    return {}
