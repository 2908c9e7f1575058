"""Search and the tuned step on tiny float64 networks, against teacher forcing and the reference step."""

import itertools
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from networks import (
    CELLS,
    COMBINATIONS,
    VARIANTS,
    VOCABULARY,
    name_of,
    one_cell_each,
    random_ids,
    tiny_network,
)

from nmt.backends.pytorch import ReferenceStepper, TorchStepper
from nmt.fast.inference import cells
from nmt.fast.inference.kernels import FloatKernels
from nmt.fast.inference.stepper import FastStepper
from nmt.model.attention import SCORES, Dot
from nmt.model.decoders import DECODERS
from nmt.model.seq2seq import Batch, pad
from nmt.search.beam import Beam, search
from nmt.search.constraints import Automaton, Constraints
from nmt.search.greedy import greedy
from nmt.search.ranking import Ranking
from nmt.search.strategies import Sampling
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import BOS, EOS

SOURCES = random_ids([4, 9, 1, 3, 6])
pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def fast(network, columns):
    return FastStepper(network, columns, FloatKernels())


def run(networks, strategy, sources=SOURCES, stepper=fast, limit=5, rules=None, **ranking):
    networks = networks if isinstance(networks, list) else [networks]
    predictable = np.any([network.output.predictable.numpy() for network in networks], axis=0)
    columns = OutputVocabulary(predictable, SimpleNamespace(joint=True))
    members = [stepper(network, columns) for network in networks]
    anything = np.where(np.arange(len(predictable)) >= EOS, 0, -1)[None]
    limits = np.array([limit + len(ids) % 2 for ids in sources])
    given = (
        TorchStepper(members),
        sources,
        columns,
        Constraints(Automaton.of(anything), limits, **(rules or {})),
    )
    if strategy is None:
        return greedy(*given, Ranking(**{"attention": True} | ranking))
    return search(*given, strategy, Ranking(**{"n_best": strategy.width, "attention": True} | ranking))


def forced_scores(network, source, targets):
    totals = network.log_probs(Batch.of([source] * len(targets), targets)).sum(dim=0)
    return [total / (len(target) + 1) for total, target in zip(totals.tolist(), targets, strict=True)]


def assert_same(found, expected):
    for ours, theirs in zip(itertools.chain(*found), itertools.chain(*expected), strict=True):
        assert ours.pieces == theirs.pieces
        assert ours.score == pytest.approx(theirs.score, abs=1e-9)
        for mine, other in ((ours.attention, theirs.attention), (ours.positions, theirs.positions)):
            assert (mine is None and other is None) or np.allclose(mine, other, atol=1e-9, rtol=0)


def assert_fast_equals_reference(network, sources=SOURCES):
    assert_same(run(network, Beam(4), sources), run(network, Beam(4), sources, ReferenceStepper))


def step_by_step(network, source, limit):
    annotations, state = network.start(*pad([source]))
    pieces = [BOS]
    while len(pieces) <= limit and pieces[-1] != EOS:
        features, state, _ = network.step(torch.tensor(pieces[-1:]), state, annotations)
        pieces.append(EOS + int(network.output.log_probs(features)[0, EOS:].argmax()))
    return [piece for piece in pieces if piece > EOS]


@pytest.mark.parametrize("combination", COMBINATIONS, ids=name_of)
def test_search_is_exact_and_the_fast_step_is_the_reference(combination):
    network = tiny_network(*combination)
    found = run(network, Beam(4))
    assert_same(found, run(network, Beam(4), stepper=ReferenceStepper))
    assert [len(best) for best in found] == [4] * len(SOURCES)
    forced = forced_scores(network, SOURCES[1], [each.pieces for each in found[1]])
    assert [each.score for each in found[1]] == pytest.approx(forced, abs=1e-9)

    greedily = run(network, None)
    assert greedily[0][0].pieces == step_by_step(network, SOURCES[0], limit=5)
    assert_same(greedily, run(network, Beam(1), stepper=ReferenceStepper))


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"min_length": 4},
        {"no_repeat": 1},
        {"symbols": np.array([[5]] * 5), "reserved": np.arange(VOCABULARY) == 5},
    ],
    ids=str,
)
@pytest.mark.parametrize("stepper", [fast, ReferenceStepper])
def test_greedy_search_is_a_beam_of_one_under_any_constraint(rules, stepper):
    network, settings = tiny_network(), {"limit": 9, "rules": rules, "coverage_penalty": 0.3}
    assert_same(run(network, None, stepper=stepper, **settings), run(network, Beam(1), **settings))


@pytest.mark.parametrize("combination", one_cell_each(COMBINATIONS), ids=name_of)
def test_a_wide_beam_ranks_every_sequence(combination):
    network, source = tiny_network(*combination, vocabulary=6), [4, 5, 5, 4]
    everything = [list(ids) for length in range(4) for ids in itertools.product([4, 5], repeat=length)]
    ranked = sorted(zip(forced_scores(network, source, everything), everything, strict=True), reverse=True)
    [wide] = run(network, Beam(20), [source], limit=3)
    assert [each.pieces for each in wide] == [ids for _, ids in ranked]
    assert [each.score for each in wide] == pytest.approx([score for score, _ in ranked], abs=1e-9)


@pytest.mark.parametrize(("decoder", "cell"), list(itertools.product(DECODERS, CELLS)))
def test_the_fast_step_has_every_other_setting(decoder, cell, monkeypatch):
    self_attention = {"encoder": {"self_attention_layers": 1, "self_attention_heads": 2}}
    for settings in [*VARIANTS.values(), self_attention]:
        assert_fast_equals_reference(tiny_network(decoder, cell=cell, **settings))
    monkeypatch.setattr(cells, "_LARGEST_TABLE", 0)
    assert_fast_equals_reference(tiny_network(decoder, cell=cell))


@pytest.mark.parametrize(
    "combination", list(itertools.product(DECODERS, ["general", "concat"], ["local_m", "local_p"]))
)
def test_local_windows_on_long_sources(combination):
    assert_fast_equals_reference(tiny_network(*combination), random_ids([60, 2, 55]))


def test_a_new_score_needs_no_tuning(monkeypatch):
    class Halved(Dot):
        def forward(self, *inputs):
            return super().forward(*inputs) / 2

    monkeypatch.setitem(SCORES, "dot", Halved)
    assert_fast_equals_reference(tiny_network(score="dot", window="local_p"), random_ids([60, 2]))


@pytest.mark.parametrize("penalties", [(0, 0), (1, 0), (0.6, 0.3), (2, 0)])
def test_results_depend_on_neither_neighbours_nor_n_best(penalties):
    network, ranking = (
        tiny_network(),
        dict(zip(("length_penalty", "coverage_penalty"), penalties, strict=True)),
    )
    together = run(network, Beam(5), limit=12, **ranking)
    alone = [run(network, Beam(5), [source], limit=12, n_best=1, **ranking)[0] for source in SOURCES]
    assert_same(alone, [best[:1] for best in together])


def test_coverage_penalty_and_attention_are_those_of_the_forced_hypothesis():
    network = tiny_network(window="local_p")
    for found in run(network, Beam(3), rules={"min_length": 2}, coverage_penalty=0.2)[1]:
        steps = network.force(Batch.of([SOURCES[1]], [found.pieces]))[:-1]
        weights = torch.cat([step.attended.weights for step in steps]).numpy()
        assert np.allclose(found.attention, weights)
        assert np.allclose(found.positions, [float(step.attended.position) for step in steps])
        penalty = 0.2 * np.log(weights.sum(axis=0).clip(1e-3, 1)).sum()
        assert found.score == pytest.approx(forced_scores(network, SOURCES[1], [found.pieces])[0] + penalty)


@pytest.mark.parametrize("size", [1, 2, 3])
def test_minimum_length_and_blocked_ngrams(size):
    rules = {"min_length": 8, "no_repeat": size}
    for strategy in (Beam(4), Sampling(4, SOURCES, 50, 0.3, 0, 1.0)):
        found = list(itertools.chain(*run(tiny_network(), strategy, limit=9, rules=rules)))
        assert len(found) == 20
        for each in found:
            runs = list(zip(*(each.pieces[start:] for start in range(size)), strict=False))
            assert 8 <= len(each.pieces) <= 10 and len(set(runs)) == len(runs)


@pytest.mark.parametrize(("temperature", "top_k", "top_p"), [(1, 0, 1), (2.5, 0, 1), (2, 3, 1), (2, 0, 0.6)])
def test_samples_follow_the_distribution(temperature, top_k, top_p):
    network, source = tiny_network(), SOURCES[0]
    [samples] = run(network, Sampling(1000, [[7]], 3, temperature, top_k, top_p), [source], limit=1)
    first = network.output.log_probs(network.force(Batch.of([source], [[4]]))[0].features)[0, EOS:]
    expected, order = (first / temperature).softmax(dim=0).sort(descending=True)
    expected *= (expected.cumsum(0) - expected < top_p) & (torch.arange(len(first)) < (top_k or VOCABULARY))
    counts = np.bincount([(each.pieces or [EOS])[0] - EOS for each in samples], minlength=len(first))[order]
    assert np.allclose(counts / 1000, expected / expected.sum(), atol=0.05)
    assert not counts[expected == 0].any()
    assert samples[0].score == pytest.approx(forced_scores(network, source, [samples[0].pieces])[0])


@pytest.mark.parametrize("stepper", [fast, ReferenceStepper])
def test_an_ensemble_averages_logits_across_attention_and_output_classes(stepper):
    networks = [tiny_network(), tiny_network("bahdanau", "concat", cell="gru"), tiny_network(score="none")]
    for network, unseen in zip(networks, ([5, 6, 9], [6, 7, 9], [6, 9]), strict=True):
        network.output.restrict(~torch.isin(torch.arange(VOCABULARY), torch.tensor(unseen)))
    for found in run(networks, Beam(4), stepper=stepper, rules={"min_length": 2}, length_penalty=0)[0]:
        batch = Batch.of([SOURCES[0]], [found.pieces])
        each = [n.output.log_probs(torch.cat([step.features for step in n.force(batch)])) for n in networks]
        expected = torch.stack(each).mean(dim=0).log_softmax(dim=1).gather(1, batch.target).sum()
        assert found.score == pytest.approx(float(expected))
        assert np.allclose(found.attention.sum(axis=1), 1)
