"""The whole network: embeddings, encoder, decoder and output layer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from nmt.config import ModelConfig
from nmt.errors import NmtError
from nmt.model.decoders import DECODERS
from nmt.model.dropout import EVAL, DropoutRng
from nmt.model.encoder import Encoder
from nmt.model.output import OutputLayer
from nmt.model.state import Annotations, DecoderState, Step, is_card, moved
from nmt.model.transformer import TransformerDecoder, TransformerEncoder
from nmt.tokenizer import BOS, EOS, PAD

Ids = Sequence[int] | np.ndarray


class Batch(NamedTuple):
    source: Tensor  # [S, B]
    source_lengths: Tensor  # [B], each at least 1
    previous: Tensor  # y_{t-1}, [T, B]: BOS, then the target
    target: Tensor  # y_t, [T, B]: the target, then EOS

    @classmethod
    def of(cls, sources: Sequence[Ids], targets: Sequence[Ids], starts: int | Ids = BOS) -> "Batch":
        """Pad pairs into a batch. With several directions, `starts` has each target's language token."""
        source, lengths = pad(sources)
        return cls(source, lengths, pad(targets, first=starts)[0], pad(targets, last=EOS)[0])

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(moved(part, device) for part in self))


def pad(
    sequences: Sequence[Ids], first: int | Ids | None = None, last: int | None = None
) -> tuple[Tensor, Tensor]:
    """Ids as columns, [longest, B], and their lengths, with the `first` and `last` tokens if given."""
    start = int(first is not None)
    lengths = np.array([len(ids) for ids in sequences], dtype=np.int64) + start + (last is not None)
    padded = np.full((lengths.max(), len(sequences)), PAD, dtype=np.int64)
    for column, ids in enumerate(sequences):
        padded[start : start + len(ids), column] = ids
    if first is not None:
        padded[0] = first
    if last is not None:
        padded[lengths - 1, np.arange(len(sequences))] = last
    return torch.from_numpy(padded), torch.from_numpy(lengths)


def distinct(ids: Tensor, vocabulary: int) -> tuple[Tensor, Tensor]:
    """Find the different `pieces` among the ids, and each id's place there: pieces[places] is `ids`."""
    if not is_card(ids.device):
        return ids.unique(return_inverse=True)
    # `unique` would wait for the GPU to count them. So all stay, and each id takes its first one's place.
    pieces, order = ids.flatten(), torch.arange(ids.numel(), device=ids.device)
    firsts = pieces.new_zeros(vocabulary).scatter_reduce_(0, pieces, order, "amin", include_self=False)
    return pieces, firsts[ids]


class Seq2Seq(nn.Module):
    def __init__(
        self, config: ModelConfig, source_vocabulary: int, target_vocabulary: int, joint: bool
    ) -> None:
        """Build the layers. Their weights mean nothing until they are loaded or `initialise` has run."""
        super().__init__()
        self.config = config
        tying = config.tie_embeddings
        if tying == "auto":
            tying = "all" if joint else "target"
        if tying == "all" and not joint:
            raise NmtError(
                "model.tie_embeddings: 'all' needs a joint vocabulary, and this corpus has one for each "
                "language. Use 'target' or 'auto'."
            )
        self.target_embedding = nn.Embedding(target_vocabulary, config.embedding_size)
        if tying == "all":
            self.source_embedding = self.target_embedding
        else:
            self.source_embedding = nn.Embedding(source_vocabulary, config.embedding_size)
        self.embedding_scale = config.embedding_scale
        is_rnn = config.decoder in DECODERS
        self.encoder = Encoder(config) if is_rnn else TransformerEncoder(config)
        self.decoder = DECODERS[config.decoder](config) if is_rnn else TransformerDecoder(config)
        tied = None if tying == "none" else self.target_embedding
        self.output = OutputLayer(config, self.decoder.feature_size, target_vocabulary, tied)

    @property
    def device(self) -> torch.device:
        return self.output.bias.device

    def embed(self, ids: Tensor, side: str, rng: DropoutRng) -> Tensor:
        table = self.source_embedding if side == "source" else self.target_embedding
        if rng.training and self.config.drop_embeddings_by == "piece":
            pieces, places = distinct(ids, table.num_embeddings)
            return self.as_input(table(pieces), side, rng)[places]
        return self.as_input(table(ids), side, rng)

    def as_input(self, vectors: Tensor, side: str, rng: DropoutRng) -> Tensor:
        """Looked-up embeddings, scaled, with whole words and then single units dropped."""
        words = rng.mask(f"{side} words", (*vectors.shape[:-1], 1), self.config.word_dropout, like=vectors)
        scale = self.embedding_scale if words is None else words * self.embedding_scale
        return rng.dropout(side, vectors * scale, self.config.dropout)

    def start(
        self, source: Tensor, lengths: Tensor, rng: DropoutRng = EVAL
    ) -> tuple[Annotations, DecoderState]:
        """Encode the sources, and make the decoder's first state."""
        encoded = self.encoder(self.embed(source, "source", rng), lengths, rng)
        return self.decoder.annotate(encoded), self.decoder.start(encoded)

    def step(
        self, previous: Tensor, state: DecoderState, annotations: Annotations, rng: DropoutRng = EVAL
    ) -> Step:
        """Decode one step from y_{t-1}, [R]. `output.log_probs(step.features)` is then log p(y_t)."""
        embedded = self.embed(previous, "target", rng)
        return self.decoder.step(embedded, state, annotations, rng)

    def force(
        self,
        batch: Batch,
        rng: DropoutRng = EVAL,
        teacher_forcing: float = 1.0,
        start: tuple[Annotations, DecoderState] | None = None,
    ) -> list[Step]:
        """Decode along the given targets.

        Below a `teacher_forcing` of 1, each token fed in is the true one with that probability and
        otherwise the model's own best guess (scheduled sampling).
        """
        annotations, state = start or self.start(batch.source, batch.source_lengths, rng)
        steps: list[Step] = []
        if teacher_forcing == 1:
            # One lookup for all steps: each lookup's gradient is as large as the whole table.
            for embedded in self.embed(batch.previous, "target", rng):
                steps.append(self.decoder.step(embedded, state, annotations, rng))
                state = steps[-1].state
            return steps
        for previous in batch.previous:
            if steps:
                is_forced = rng.uniform("teacher forcing", previous.shape, like=previous) < teacher_forcing
                previous = torch.where(is_forced, previous, self._best_guess(steps[-1]))
            steps.append(self.step(previous, state, annotations, rng))
            state = steps[-1].state
        return steps

    def features(self, batch: Batch, rng: DropoutRng = EVAL, teacher_forcing: float = 1.0) -> Tensor:
        """What the output layer reads at every step of `force`, [T, B, any]."""
        if isinstance(self.decoder, TransformerDecoder) and teacher_forcing == 1:  # no step waits for another
            annotations, state = self.start(batch.source, batch.source_lengths, rng)
            return self.decoder.run(self.embed(batch.previous, "target", rng), state, annotations, rng)[0]
        return torch.stack([step.features for step in self.force(batch, rng, teacher_forcing)])

    def log_probs(self, batch: Batch) -> Tensor:
        """log p(y_t | y_<t, x) of each target token, [T, B]; 0 at padding.

        Their sum is log p(y | x), Bahdanau (2) and Luong (1).
        """
        log_probs = self.output.log_probs_of(self.features(batch), batch.target)
        return log_probs.masked_fill(batch.target == PAD, 0)

    def _best_guess(self, step: Step) -> Tensor:
        # Not under no_grad, where autocast would cache its casts.
        prepared = self.output.prepare(step.features)
        with torch.no_grad():
            return self.output.pieces[self.output.logits(prepared).argmax(dim=1)]
