"""The tests that catch the usual mistakes in these models. Search has its own, in tests/search."""

import itertools
import math

import pytest
import torch
import transcription
from networks import (
    ATTENDING,
    CELLS,
    COMBINATIONS,
    VARIANTS,
    VOCABULARY,
    name_of,
    one_cell_each,
    random_batch,
    random_ids,
    tiny_network,
)
from torch.testing import assert_close

from nmt.model.dropout import DropoutRng
from nmt.model.initialise import initialise
from nmt.model.seq2seq import Batch, pad
from nmt.tokenizer import BOS

SOURCES, TARGETS = random_ids([4, 9, 1], seed=1), random_ids([5, 3, 6], seed=2)


def over(combinations):
    return pytest.mark.parametrize("combination", one_cell_each(combinations), ids=name_of)


def with_window(window):
    return [combination for combination in ATTENDING if combination[2] == window]


def distributions(network, sources=SOURCES, targets=TARGETS, **options):
    steps = network.force(Batch.of(sources, targets), **options)
    return network.output.log_probs(torch.stack([step.features for step in steps]))


def attention(network, sources=SOURCES, targets=TARGETS, **options):
    return torch.stack(
        [step.attended.weights for step in network.force(Batch.of(sources, targets), **options)]
    )


def assert_follows_the_equations(network):
    batched = distributions(network)
    for row, (source, target) in enumerate(zip(SOURCES, TARGETS, strict=True)):
        assert_close(batched[: len(target) + 1, row], transcription.log_probs(network, source, target))


def level_scores(network):
    """Make every score equal: to be used with sources that are no longer than the location score's slots."""
    network.decoder.attention.score.register_forward_hook(
        lambda module, inputs, scores: torch.zeros_like(scores)
    )


@pytest.mark.parametrize("combination", COMBINATIONS, ids=name_of)
def test_batched_model_equals_the_equations(combination):
    assert_follows_the_equations(tiny_network(*combination))


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_equal_the_equations(variant):
    for decoder, (window, cell) in itertools.product(
        ["luong", "bahdanau"], zip(["local_m", "local_p"], CELLS, strict=True)
    ):
        assert_follows_the_equations(tiny_network(decoder, "concat", window, cell, **VARIANTS[variant]))


@over(COMBINATIONS)
def test_neighbours_and_padding_change_nothing(combination):
    network = tiny_network(*combination)
    assert_close(distributions(network)[:6, 0], distributions(network, SOURCES[:1], TARGETS[:1])[:, 0])
    if network.config.attends:
        weights = attention(network)
        assert not weights[:, 0, 4:].any() and not weights[:, 2, 1:].any()


def test_self_attention_reads_no_padding():
    network = tiny_network(encoder={"self_attention_layers": 2, "self_attention_heads": 3})
    assert_close(distributions(network)[:6, 0], distributions(network, SOURCES[:1], TARGETS[:1])[:, 0])


@over(ATTENDING)
def test_previous_word_moves_luongs_attention_but_not_bahdanaus(combination):
    network = tiny_network(*combination)
    scores = []  # hard attention's weights can stay put while its scores move
    network.decoder.attention.score.register_forward_hook(lambda module, inputs, e: scores.append(e))
    first, second = (attention(network, SOURCES[:1], [[5, word, 7]])[2] for word in (6, 9))
    if combination[0] == "bahdanau":
        assert torch.equal(first, second) and torch.equal(scores[2], scores[6])
    else:
        assert not torch.allclose(scores[2], scores[6])
        assert combination[2] == "hard" or not torch.allclose(first, second)


@over(COMBINATIONS)
def test_no_step_sees_its_own_or_later_words(combination):
    network = tiny_network(*combination)
    first, second = (distributions(network, SOURCES[:1], [[5, 6, *rest]]) for rest in ([7, 8], [9, 10]))
    assert torch.equal(first[:3], second[:3])
    assert not torch.allclose(first[3], second[3])


@over(with_window("local_p"))
def test_predicted_position_uses_each_sentences_own_length(combination):
    network = tiny_network(*combination)
    network.decoder.attention.window.v_p.weight.data.zero_()
    for step in network.force(Batch.of(SOURCES, TARGETS)):
        assert step.attended.position.tolist() == [2.0, 4.5, 0.5]


@over(with_window("local_p"))
def test_gradient_reaches_the_predicted_position(combination):
    network, batch = tiny_network(*combination), Batch.of(SOURCES[:2], [[5, 6], [7]])
    places = torch.cat([step.attended.position for step in network.force(batch)])
    assert (places - places.round()).abs().min() > 1e-4
    window = network.decoder.attention.window
    parameters = (window.v_p.weight, window.W_p.weight)
    # gradcheck nudges the tensors in place, which is how they reach the network.
    assert torch.autograd.gradcheck(lambda *_: network.log_probs(batch).sum(), parameters, fast_mode=True)
    assert torch.autograd.grad(network.log_probs(batch).sum(), parameters)[0].abs().max() > 1e-6


@over(with_window("local_m"))
def test_local_m_is_flat_under_equal_scores(combination):
    network = tiny_network(*combination)
    level_scores(network)
    weights = attention(network, random_ids([6]), TARGETS[:1])[:, 0]
    assert weights[0].tolist() == pytest.approx([1 / 3] * 3 + [0] * 3)
    assert weights[3].tolist() == pytest.approx([0] + [1 / 5] * 5)
    assert weights[5].tolist() == pytest.approx([0] * 3 + [1 / 3] * 3)


@over(with_window("local_p"))
def test_local_p_is_the_gaussian_over_the_windows_size_under_equal_scores(combination):
    network = tiny_network(*combination)
    level_scores(network)
    network.decoder.attention.window.v_p.weight.data.zero_()
    weights = attention(network, random_ids([6, 3]), TARGETS[:2])[0]
    assert weights[0].tolist() == pytest.approx(
        [0] + [math.exp(-((j - 3) ** 2) / 2) / 5 for j in range(1, 6)]
    )
    assert weights[1].tolist() == pytest.approx(
        [math.exp(-((j - 1.5) ** 2) / 2) / 3 for j in range(3)] + [0] * 3
    )


@over(with_window("local_m"))
def test_wide_local_m_is_global_and_a_narrow_one_stays_on_the_last_word(combination):
    decoder, score, _, cell = combination
    wide = tiny_network(*combination, attention={"half_width": 9})
    assert_close(distributions(wide), distributions(tiny_network(decoder, score, "global", cell)))
    steps = tiny_network(*combination, attention={"half_width": 1}).force(
        Batch.of([[5, 6, 7]], random_ids([29]))
    )
    assert [step.attended.position.item() for step in steps] == [0, 1] + [2] * 28
    assert all(s.attended.weights[0, 0] == 0 and s.attended.weights[0, 2] > 0 for s in steps[2:])


@over(COMBINATIONS)
def test_step_by_step_equals_teacher_forcing(combination):
    """With two hypotheses for each sentence, as search has them."""
    network = tiny_network(*combination)
    annotations, state = network.start(*pad(SOURCES))
    state = state.select(torch.tensor([0, 0, 1, 1, 2, 2]))
    for previous, expected in zip(pad(TARGETS, first=BOS)[0], distributions(network), strict=True):
        features, state, _ = network.step(previous.repeat_interleave(2), state, annotations)
        assert_close(network.output.log_probs(features), expected.repeat_interleave(2, dim=0))


@over(COMBINATIONS)
def test_one_layer_models_have_dropout(combination):
    noisy, plain = tiny_network(*combination, dropout=0.3), tiny_network(*combination, dropout=0)
    first, again, other = (distributions(noisy, rng=DropoutRng([seed])) for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.allclose(first, other)
    assert torch.equal(distributions(noisy), distributions(plain))


def test_dropout_has_its_rate_and_keeps_the_mean():
    dropped = DropoutRng([1]).dropout("any", torch.ones(300, 301), 0.2)
    assert (dropped == 0).float().mean().item() == pytest.approx(0.2, abs=0.005)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


def test_hard_attention_samples_from_the_softmax_in_training():
    hard, soft = (tiny_network("bahdanau", "general", window, dropout=0) for window in ("hard", "global"))
    samples = attention(hard, SOURCES[:1] * 4000, [[]] * 4000, rng=DropoutRng([1]))[0].detach()
    assert samples.sum(dim=1).eq(1).all() and samples.max(dim=1).values.eq(1).all()
    assert_close(samples.mean(dim=0), attention(soft, SOURCES[:1], [[]])[0, 0], atol=0.03, rtol=0)


def test_scheduled_sampling_chooses_for_each_token():
    network = tiny_network(dropout=0)
    network.output.bias.data[4] = 100  # the model always guesses 4, and the truth is always 5
    fed = []
    network.target_embedding.register_forward_hook(lambda module, inputs, _: fed.append(inputs[0]))
    network.force(Batch.of(SOURCES[:1] * 200, [[5] * 10] * 200), DropoutRng([1]), teacher_forcing=0.7)
    true = torch.stack(fed[2:]) == 5
    assert true.float().mean().item() == pytest.approx(0.7, abs=0.04)
    assert true.any(dim=1).all() and not true.all(dim=1).any() and not true.all(dim=0).float().mean() > 0.1


def test_pieces_outside_the_output_vocabulary_share_one_class():
    network = tiny_network()
    network.output.restrict(torch.arange(VOCABULARY) < 9)
    log_probs = distributions(network)
    assert_close(log_probs.logsumexp(dim=2), torch.zeros(7, 3, dtype=torch.float64))
    assert torch.equal(log_probs[..., 9], log_probs[..., 13])
    batch = Batch.of(SOURCES, TARGETS)
    assert_close(
        network.log_probs(batch), log_probs.gather(2, batch.target[..., None])[..., 0] * (batch.target > 0)
    )


def test_the_papers_initial_weights():
    network = tiny_network(
        "bahdanau", "concat", cell="gru", hidden_size=64, embedding_size=64, init="bahdanau"
    )
    initialise(network, torch.ones(VOCABULARY))
    score = network.decoder.attention.score
    assert not score.v.weight.any() and score.U.weight.std().item() == pytest.approx(0.001, rel=0.1)
    assert network.decoder.deep_output.weight.std().item() == pytest.approx(0.01, rel=0.1)
    for gate in network.decoder.cells[0].weight_hh.chunk(3):
        assert_close(gate @ gate.T, torch.eye(64, dtype=torch.float64))
    network = tiny_network(hidden_size=64, init="luong")
    initialise(network, torch.ones(VOCABULARY))
    assert all(0.05 < parameter.abs().max() <= 0.1 for parameter in network.parameters())


def test_attention_over_attention_with_one_view_is_general_attention():
    general, aoa = tiny_network(), tiny_network(score="aoa", attention={"views": 1})
    aoa.load_state_dict(general.state_dict())
    aoa.decoder.attention.score.W.weight.data = general.decoder.attention.score.W.weight.T.contiguous()
    torch.testing.assert_close(aoa.log_probs(random_batch()), general.log_probs(random_batch()))
