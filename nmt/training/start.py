"""Where a run starts from: fresh weights, another model's, or its own last checkpoint."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt.backends.weights import build_network, network_of, weights_of
from nmt.config import Config
from nmt.config.loading import differences, flatten, inherit
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.initialise import initialise
from nmt.store import StoredModel
from nmt.text.conventions import Conventions
from nmt.training.data import TrainingData
from nmt.training.run_folder import Checkpoint, Progress

logger = logging.getLogger(__name__)

FIXED_FOR_A_RUN = (
    "model.",
    "optimizer.name",
    # These decided the output vocabulary.
    "training.subword_sampling",  # with its side
    "training.made_pairs",
    # Scores from before and after a change to these could not be ranked together.
    *(f"validation.{key}" for key in ("enabled", "metric", "beam", "max_sentences", "tokenize")),
)
FREE_IN_FINE_TUNING = tuple(
    f"model.{key}" for key in ("dropout", "word_dropout", "drop_embeddings_by", "init", "output_vocabulary")
)


@dataclass(frozen=True)
class Start:
    """Rank 0 makes this and sends it to the others, so they need not see the run folder."""

    weights: dict[str, Tensor]
    progress: Progress
    longest_source: int
    conventions: tuple[Conventions, Conventions] | None
    trainer: dict[str, Any] | None = None


def resumed_config(config: Config, overrides: Sequence[str], stored: Config, run: Path) -> Config:
    try:
        return _inherit(config, overrides, stored, run, lambda key: key.startswith(FIXED_FOR_A_RUN))
    except NmtError as error:
        raise _not_resumable(run, str(error)) from None


def fine_tuning_config(config: Config, overrides: Sequence[str], stored: Config, model: Path) -> Config:
    try:
        return _inherit(
            config,
            overrides,
            stored,
            model,
            lambda key: key.startswith("model.") and key not in FREE_IN_FINE_TUNING,
        )
    except NmtError as error:
        raise NmtError(
            f"--init-from: {model} is another model than --set describes: {error}. Leave that out."
        ) from None


def _inherit(
    config: Config, overrides: Sequence[str], stored: Config, owner: Path, is_fixed: Callable[[str], bool]
) -> Config:
    """What cannot change comes from the run or model itself, so that a shipped config is free to improve."""
    keys = [key for key in differences(stored, config) if is_fixed(key)]
    config, values = inherit(config, stored, keys, overrides), flatten(stored.model_dump())
    if keys:
        kept = ", ".join(f"{key}={values[key]}" for key in keys)
        logger.warning("%s keeps its own %s, whatever the config says.", owner, kept)
    return config


def _not_resumable(run: Path, cause: str) -> NmtError:
    return NmtError(
        f"{run} cannot be resumed: {cause}. Restore that, or name another --out (with --init-from to keep the weights)."
    )


def fresh_start(config: Config, data: TrainingData) -> Start:
    network = build_network(config, data.corpus.tokenizer)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.training.seed)
        initialise(network, torch.from_numpy(data.piece_counts))
    network.output.restrict(_predictable(config, data))
    return Start(weights_of(network), Progress(), data.longest_source, data.conventions)


def fine_tuning_start(
    config: Config, data: TrainingData, model: StoredModel, model_path: Path | None
) -> Start:
    corpus = data.corpus
    if model.tokenizer.fingerprint != corpus.tokenizer.fingerprint:
        raise NmtError(
            f"{corpus.folder} was prepared with another tokenizer than {model_path}'s, so its ids mean other "
            f"pieces. Prepare it again with --tokenizer-from {model_path}."
        )
    network = network_of(model)
    output = network.output
    new = _predictable(config, data) & ~output.predictable
    # A piece that leaves the shared class has an untrained row; start it as rare as it was.
    output.bias[new] = output.bias[0] - output.log_sharers()
    output.restrict(output.predictable | new)
    longest_source = max(data.longest_source, model.facts.longest_source)
    source, target = map(Conventions.after, data.conventions, model.conventions)
    return Start(weights_of(network), Progress(), longest_source, (source, target))


def resumed_start(config: Config, corpus: PreparedCorpus, checkpoint: Checkpoint, run: Path) -> Start:
    facts = checkpoint.model.facts
    if facts.corpus_fingerprint != corpus.fingerprint:
        same_pieces = checkpoint.model.tokenizer.fingerprint == corpus.tokenizer.fingerprint
        raise _not_resumable(
            run,
            f"the corpus in {corpus.folder} has {'other text' if same_pieces else 'another tokenizer'} "
            f"({facts.pairs.get('train')} training pairs then, {corpus.manifest['pairs']['train']} now)",
        )
    for text in differences(checkpoint.model.config, config).values():
        logger.info("changed since the checkpoint: %s", text)
    weights = weights_of(network_of(checkpoint.model))
    return Start(
        weights,
        checkpoint.progress,
        facts.longest_source,
        checkpoint.model.stored_conventions,
        checkpoint.trainer,
    )


def _predictable(config: Config, data: TrainingData) -> Tensor:
    seen = torch.from_numpy(data.piece_counts > 0)
    if config.training.made_pairs:
        seen[data.corpus.tokenizer.target.symbols] = True
    # Subword sampling makes targets of pieces that the usual segmentation never uses.
    everything = config.model.output_vocabulary == "all" or config.training.samples_targets
    return torch.ones_like(seen) if everything else seen
