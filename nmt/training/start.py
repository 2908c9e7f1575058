"""Where a run starts from: fresh weights, another model's, or its own last checkpoint."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from nmt.checkpoint import build_network, load_model, weights_of
from nmt.config import Config
from nmt.config.loading import flatten
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.model.initialise import initialise
from nmt.training.data import TrainingData
from nmt.training.progress import Progress
from nmt.training.run_folder import Checkpoint

logger = logging.getLogger(__name__)

FIXED_FOR_A_RUN = (
    "model.",
    "optimizer.name",
    "training.subword_sampling",  # with its side, it decided the output vocabulary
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
    learner: dict[str, Any] | None = None


def fresh_start(config: Config, data: TrainingData) -> Start:
    network = build_network(config, data.corpus.tokenizer)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.training.seed)
        initialise(network, torch.from_numpy(data.piece_counts))
    network.output.restrict(_predictable(config, data))
    return Start(weights_of(network), Progress(), data.longest_source)


def fine_tuning_start(config: Config, data: TrainingData, model_path: Path) -> Start:
    model, corpus = load_model(model_path), data.corpus
    if model.tokenizer.fingerprint != corpus.tokenizer.fingerprint:
        raise NmtError(
            f"{corpus.folder} was prepared with another tokenizer than {model_path}'s, so its ids mean other "
            f"pieces. Prepare it again with --tokenizer-from {model_path}."
        )
    changes = differences(model.config, config)
    if refused := [
        text for key, text in changes.items() if key.startswith("model.") and key not in FREE_IN_FINE_TUNING
    ]:
        raise NmtError(
            f"--init-from: {model_path} is another model than the config describes: {'; '.join(refused)}. "
            "Use the config that it was trained with."
        )
    output = model.network.output
    new = _predictable(config, data) & ~output.predictable
    # A piece that leaves the shared class has an untrained row; start it as rare as it was.
    output.bias[new] = output.bias[0] - output.log_sharers()
    output.restrict(output.predictable | new)
    longest_source = max(data.longest_source, model.facts.longest_source)
    return Start(weights_of(model.network), Progress(), longest_source)


def resumed_start(config: Config, corpus: PreparedCorpus, checkpoint: Checkpoint, run: Path) -> Start:
    facts = checkpoint.model.facts
    changes = differences(checkpoint.model.config, config)
    refused = [text for key, text in changes.items() if key.startswith(FIXED_FOR_A_RUN)]
    if facts.corpus_fingerprint != corpus.fingerprint:
        same_pieces = checkpoint.model.tokenizer.fingerprint == corpus.tokenizer.fingerprint
        refused.append(
            f"the corpus in {corpus.folder} has {'other text' if same_pieces else 'another tokenizer'} "
            f"({facts.pairs.get('train')} training pairs then, {corpus.manifest['pairs']['train']} now)"
        )
    if refused:
        raise NmtError(
            f"{run} cannot be resumed: {'; '.join(refused)}. Restore that, or name another --out "
            "(with --init-from to keep the weights)."
        )
    for text in changes.values():
        logger.info("changed since the checkpoint: %s", text)
    weights = weights_of(checkpoint.model.network)
    return Start(weights, checkpoint.progress, facts.longest_source, checkpoint.learner)


def _predictable(config: Config, data: TrainingData) -> Tensor:
    seen = torch.from_numpy(data.piece_counts > 0)
    # Subword sampling makes targets of pieces that the usual segmentation never uses.
    everything = config.model.output_vocabulary == "all" or config.training.samples_targets
    return torch.ones_like(seen) if everything else seen


def differences(before: Config, after: Config) -> dict[str, str]:
    old, new = flatten(before.model_dump()), flatten(after.model_dump())
    return {key: f"{key} was {old[key]} and is now {new[key]}" for key in old if old[key] != new[key]}
