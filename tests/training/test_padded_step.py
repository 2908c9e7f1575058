"""What a GPU's step rests on, shown on the CPU: padding changes nothing, and a trace serves for any batch."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from networks import COMBINATIONS, VARIANTS, VOCABULARY, name_of, random_ids, tiny_network
from torch.fx.experimental.proxy_tensor import make_fx

from nmt.config import Config
from nmt.config.schema import TrainingConfig
from nmt.fast import loss as fast
from nmt.model.dropout import EVAL
from nmt.model.seq2seq import Batch
from nmt.tokenizer import BOS
from nmt.tokenizer.sequences import Sequences
from nmt.training.data.batches import plan_epoch
from nmt.training.data.epochs import StepBatches
from nmt.training.data.packing import Epoch, Joined, Packer
from nmt.training.data.shapes import rung_of
from nmt.training.data.softmax import SoftmaxSampler
from nmt.training.engine import Engine
from nmt.training.progress import Place
from nmt.training.ranks import Ranks
from nmt.training.update import Update

TRANSFORMER = {"decoder": "transformer", "embedding_size": 8, "hidden_size": 8, "layers": 2}
SELF_ATTENTION = {"encoder": {"self_attention_layers": 1, "self_attention_heads": 2}}
DESIGNS = {
    **{
        name_of(each): dict(zip(("decoder", "score", "window", "cell"), each, strict=True))
        for each in COMBINATIONS
    },
    **VARIANTS,
    "transformer": TRANSFORMER,
    "self-attention": SELF_ATTENTION,
}


def epoch_of(sources, targets, config):
    """In two sets of pairs, as when there are synthetic ones."""
    source, target = (
        Joined([Sequences.from_lists(part) for part in (side[:1], side[1:])]) for side in (sources, targets)
    )
    plan = plan_epoch(source.lengths, target.lengths, np.arange(len(sources)), config, 0)
    return Epoch(0, source, target, np.array([BOS, BOS]), plan)


def packed(network, sources, targets, pads):
    config = TrainingConfig(batch_sentences=4)
    packer = Packer(config, None if pads else SoftmaxSampler(network.output, np.zeros(VOCABULARY), 0))
    return packer.pack(epoch_of(sources, targets, config), 0)


def padded_engine(network):
    return Engine(is_fast=not fast.unsupported(network), pads=True)


@pytest.mark.parametrize("design", DESIGNS)
def test_the_padded_step_is_the_plain_models(design):
    network = tiny_network(**DESIGNS[design])
    network.output.restrict(torch.arange(VOCABULARY) != 1)
    pairs = random_ids((4, 21, 1), 1), random_ids((5, 3, 6), 2)
    results = []
    for engine in (Engine(), Engine(pads=True), padded_engine(network)):
        micro = packed(network, *pairs, engine.pads)
        assert micro.shape == ((24, 8, 4) if engine.pads else (21, 7, 3))
        loss = engine.summed_loss(network, micro.batch, micro.softmax, 0.1, EVAL)
        results.append([loss, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)])
    torch.testing.assert_close(results[1:], results[:1] * 2, rtol=1e-9, atol=1e-10)


def test_a_packed_batch_is_the_plain_one():
    sources, targets = random_ids((4, 9, 1), 1), random_ids((3, 5, 6), 2)
    found = packed(tiny_network(), sources, targets, pads=False).batch
    torch.testing.assert_close(found, Batch.of(sources, targets))


class TracedUpdate(Update):
    """Its second update is traced, and the later ones run that trace with no Python of nmt's."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.traces, self.ids = {}, None

    def add_gradients(self, micro_batch, teacher_forcing):
        self.ids = micro_batch.ids.clone() if self.ids is None else self.ids.copy_(micro_batch.ids)
        self._run("gradients", Update.add_gradients, micro_batch._replace(ids=self.ids), teacher_forcing)

    def descend(self):
        self._run("descent", Update.descend)

    def _run(self, name, method, *arguments):
        if name not in self.traces:
            self.traces[name] = method(self, *arguments)
        elif self.traces[name] is None:
            self.traces[name] = make_fx(lambda: method(self, *arguments))()
        else:
            with torch.no_grad():
                self.traces[name]()


@pytest.mark.parametrize(
    ("design", "precision", "optimizer"),
    [
        ("luong-general-global-lstm", "float32", "adamw"),
        ("luong-dot-local_m-gru", "bfloat16", "adam"),
        ("luong-concat-local_p-lstm", "float16", "adamw"),
        ("luong-location-hard-gru", "float32", "sgd"),
        ("luong-aoa-global-lstm", "float32", "adamw"),
        ("luong-none-global-lstm", "float32", "adamw"),
        ("bahdanau-concat-global-gru", "float32", "adamw"),
        ("bahdanau-none-global-gru", "float32", "adamw"),
        ("reversed", "float32", "adamw"),
        ("dropout by piece", "float32", "adamw"),
        ("self-attention", "float32", "adamw"),
        ("transformer", "bfloat16", "adamw"),
    ],
)
def test_a_step_traced_once_serves_for_other_batches_rates_and_seeds(
    monkeypatch, design, precision, optimizer
):
    monkeypatch.setattr("nmt.model.seq2seq.is_card", lambda _: True)
    config = Config(training={"precision": precision, "ema_decay": 0.9}, optimizer={"name": optimizer})
    lengths = [((3, 1, 2), (2, 1, 3)), ((2, 2), (1, 1)), ((4, 1, 3, 4), (3, 2, 1, 3)), ((1,), (2,))]
    results = []
    for kind in (Update, TracedUpdate):
        network = tiny_network(dropout=0.3, word_dropout=0.2, **DESIGNS[design]).float()
        update = kind(network, config, padded_engine(network), Ranks(network.device), None)
        for step, (sources, targets) in enumerate(lengths):
            micro = packed(network, random_ids(sources, step), random_ids(targets, step + 9), pads=True)
            work = StepBatches([micro._replace(seed=[step])], sum(targets), len(targets), Place())
            update(work, step, 0.01 * (step + 1), 1.0)
        results.append(
            [*network.parameters(), *update.averaged.parameters(), torch.tensor(update.take_tally())]
        )
    assert results[0][-1][0] > 0
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_rungs_cover_every_length_and_waste_at_most_a_third():
    rungs = list(dict.fromkeys(map(rung_of, range(1, 10_001))))
    assert [rung[-1] for rung in rungs[:13]] == [4, 8, 12, 16, 20, 24, 32, 40, 48, 64, 80, 96, 128]
    assert [length for rung in rungs for length in rung] == list(range(1, 10_241))
    assert len(rungs) < 35 and all(rung[-1] < 4 / 3 * rung[0] for rung in rungs[3:])


@given(
    st.lists(st.tuples(st.integers(1, 3000), st.integers(1, 3000)), min_size=2, max_size=40),
    st.integers(1, 6),
)
def test_a_padded_batch_stays_near_its_budget_and_its_rungs_fix_its_shape(lengths, shrink):
    lengths = [(1 + source // shrink**4, 1 + target // shrink**4) for source, target in lengths]
    config = TrainingConfig(batch_tokens=4096, max_length=5000)
    epoch = epoch_of(*([[5] * pair[side] for pair in lengths * 20] for side in (0, 1)), config)
    packer = Packer(config, None)
    shapes = {packer.pack(epoch, number).shape for number in range(len(epoch.plan))}
    assert len({shape[:2] for shape in shapes}) == len(shapes)
    assert all(sentences * max(source / 2, target) <= 2.1 * 4096 for source, target, sentences in shapes)
    assert max(shape.sentences * shape.target for shape in shapes) in [
        each.batch.target.numel() for each in packer.largest(epoch)
    ]
