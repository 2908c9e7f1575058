"""Tiny networks in float64 with random non-zero weights, over every decoder, score, window and cell."""

import itertools
from dataclasses import replace

import torch

from nmt.config import ModelConfig
from nmt.model import Seq2Seq
from nmt.model.attention import SCORES, WINDOWS
from nmt.model.decoders import DECODERS
from nmt.model.seq2seq import Batch

VOCABULARY = 14
CELLS = ("lstm", "gru")
_DISTINCT_SCORES = [name for name in SCORES if name != "additive"]
ATTENDING = list(itertools.product(DECODERS, _DISTINCT_SCORES, WINDOWS, CELLS))
COMBINATIONS = ATTENDING + list(itertools.product(DECODERS, ["none"], ["global"], CELLS))


def one_cell_each(combinations):
    """Every decoder, score and window, with the cells in turn. For what a cell has no part in."""
    kinds = dict.fromkeys(combination[:3] for combination in combinations)
    cells = itertools.cycle(["lstm", "gru", "gru", "lstm", "gru"])  # out of step with the four windows
    return [(*kind, cell) for kind, cell in zip(kinds, cells, strict=False)]


# Settings beside the four axes; each is tried with both decoders and both cells.
VARIANTS = {
    "deep": {"layers": 3},
    "deeper encoder": {"layers": 2, "encoder": {"layers": 3}},
    "deeper decoder": {"layers": 2, "encoder": {"layers": 1}},
    "forward": {"encoder": {"direction": "forward"}},
    "reversed": {"layers": 2, "encoder": {"direction": "reversed"}},
    "unequal sizes": {"encoder": {"hidden_size": 5}, "attention": {"size": 7}},
    "no input feeding": {"input_feeding": False},
    "dropout by piece": {"drop_embeddings_by": "piece", "encoder": {"add_embeddings": True}},
    "dropout by piece, one way": {"drop_embeddings_by": "piece", "encoder": {"direction": "forward"}},
    "untied": {"tie_embeddings": "none"},
    "modern": {"layer_norm": True, "embedding_scale": 2, "encoder": {"add_embeddings": True}},
}


def name_of(combination):
    return "-".join(combination)


def tiny_network(
    decoder="luong", score="general", window="global", cell="lstm", vocabulary=VOCABULARY, **more
):
    attention = {"score": score, "window": window, "half_width": 2, "location_slots": 6}
    settings = {"decoder": decoder, "cell": cell, "embedding_size": 5, "hidden_size": 6, **more}
    settings["attention"] = attention | more.get("attention", {})
    network = Seq2Seq(ModelConfig(**settings), vocabulary, vocabulary, joint=True).double()
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.data.normal_(std=0.7, generator=generator)
    return network


def random_ids(lengths, seed=0, vocabulary=VOCABULARY):
    generator = torch.Generator().manual_seed(seed)
    return [torch.randint(4, vocabulary, (length,), generator=generator).tolist() for length in lengths]


def random_batch(source_lengths=(4, 9, 1), target_lengths=(5, 3, 6)):
    return Batch.of(random_ids(source_lengths, 1), random_ids(target_lengths, 2))


def with_direction(model, **changes):
    """A model of one direction, with these fields of that direction changed."""
    return replace(model, directions=[replace(model.first, **changes)])
