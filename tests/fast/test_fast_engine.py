"""The fast engine against the plain model: the loss and every gradient, in float64, with dropout on."""

import numpy as np
import pytest
import torch
from networks import COMBINATIONS, VARIANTS, VOCABULARY, name_of, one_cell_each, random_batch, tiny_network

from nmt.fast import attention as fast_attention
from nmt.fast import loss as fast
from nmt.model import loss as plain
from nmt.model.dropout import EVAL, DropoutRng
from nmt.training.data.softmax import SoftmaxSampler

NOISY = {"dropout": 0.3, "word_dropout": 0.2}
TUNED = [c for c in COMBINATIONS if c[1] != "aoa" and not (c[1] == "location" and c[2].startswith("local"))]


def softmax_for(network, batch, samples=0):
    return SoftmaxSampler(network.output, np.arange(VOCABULARY), samples).choose(
        batch.target, DropoutRng([3])
    )


def loss_and_gradients(engine, network, batch, softmax, rng):
    network.zero_grad()
    loss = engine.summed_loss(network, batch, softmax, 0.1, rng)
    (0.37 * loss).backward()
    for parameter in network.parameters():
        if parameter.grad is not None:
            parameter.grad.mul_(2)  # in place, as clipping is: gradients that share memory would show
    gradients = {
        name: torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
        for name, parameter in network.named_parameters()
    }
    return {"loss": loss.detach(), **gradients}


def assert_engines_agree(network, batch=None, samples=0):
    batch = batch or random_batch()
    softmax = softmax_for(network, batch, samples)
    assert fast.unsupported(network) is None
    expected, found = (loss_and_gradients(e, network, batch, softmax, DropoutRng([7])) for e in (plain, fast))
    torch.testing.assert_close(found, expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("combination", TUNED, ids=name_of)
def test_every_combination(combination):
    assert_engines_agree(tiny_network(*combination, **NOISY))


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("decoder", ["luong", "bahdanau"])
def test_every_variant(variant, decoder):
    for score, cell in (("general", "lstm"), ("concat", "gru"), ("none", "lstm"), ("none", "gru")):
        assert_engines_agree(tiny_network(decoder, score, "global", cell, **NOISY, **VARIANTS[variant]))


@pytest.mark.parametrize(
    "combination", one_cell_each(c for c in TUNED if c[2].startswith("local")), ids=name_of
)
def test_gathered_windows(combination, monkeypatch):
    monkeypatch.setattr(fast_attention, "GATHER_FROM_WINDOWS", 0)
    assert_engines_agree(tiny_network(*combination, **NOISY), random_batch((23, 2, 9), (12, 5, 7)))


def test_self_attention_layers():
    assert_engines_agree(
        tiny_network(encoder={"self_attention_layers": 2, "self_attention_heads": 2}, **NOISY)
    )


@pytest.mark.parametrize("decoder", ["luong", "bahdanau"])
@pytest.mark.parametrize("lengths", [((1,), (0,)), ((3,), (4,)), ((2, 2), (3, 3))])
def test_smallest_and_unpadded_batches(decoder, lengths):
    assert_engines_agree(tiny_network(decoder, layers=2, **NOISY), random_batch(*lengths))


def test_shared_class_sampled_softmax_and_several_blocks(monkeypatch):
    monkeypatch.setattr(fast, "LOGITS_IN_CPU_BLOCK", 20)
    monkeypatch.setattr(fast, "CLASSES_IN_CPU_TILE", 4)
    network = tiny_network(**NOISY)
    network.output.restrict(torch.arange(VOCABULARY) % 5 != 1)
    assert_engines_agree(network)
    assert_engines_agree(network, random_batch((3, 4), (2, 1)), samples=3)


def test_location_with_a_local_window_is_left_to_the_reference():
    assert "location" in fast.unsupported(tiny_network("luong", "location", "local_p"))


def test_reference_loss_is_torchs_cross_entropy():
    network, batch = tiny_network(), random_batch()
    logits = torch.cat(
        [network.output.logits(network.output.prepare(s.features)) for s in network.force(batch)]
    )
    expected = torch.nn.functional.cross_entropy(
        logits, batch.target.flatten(), ignore_index=0, reduction="sum", label_smoothing=0.1
    )
    torch.testing.assert_close(
        plain.summed_loss(network, batch, softmax_for(network, batch), 0.1, EVAL), expected
    )


def test_sampled_softmax_estimates_the_normaliser_without_bias():
    network, batch = tiny_network(), random_batch((2,), (1,))
    chooser = SoftmaxSampler(network.output, np.arange(VOCABULARY) ** 3, 5)
    mass = torch.linspace(1, 2, VOCABULARY)
    draws = [chooser.choose(batch.target, DropoutRng([seed])) for seed in range(3000)]
    assert all(torch.equal(draw.pieces[draw.answers], batch.target[:, 0]) for draw in draws)
    assert np.mean([len(draw.pieces) for draw in draws]) < VOCABULARY / 2
    estimate = np.mean([(mass[draw.pieces] / draw.chances).sum() for draw in draws])
    assert estimate == pytest.approx(mass.sum().item(), rel=0.08)


@pytest.mark.parametrize("engine", [plain, fast], ids=["reference", "fast"])
@pytest.mark.parametrize("combination", one_cell_each(c for c in TUNED if c[1] != "dot"), ids=name_of)
def test_autocast_and_device_placement(engine, combination):
    """A tensor made on the default device by mistake would be a meta tensor here, and fail."""
    network, batch = tiny_network(*combination, layers=2, layer_norm=True, **NOISY).float(), random_batch()
    softmax = softmax_for(network, batch)
    exact = engine.summed_loss(network, batch, softmax, 0.1, DropoutRng([7]))
    with torch.device("meta"):
        with torch.autocast("cpu", torch.bfloat16):
            mixed = engine.summed_loss(network, batch, softmax, 0.1, DropoutRng([7]))
        mixed.backward()
    assert mixed.dtype == torch.float32
    assert mixed.item() == pytest.approx(exact.item(), rel=0.1)
    weights = [p for p in network.parameters() if p.grad is not None]
    if combination[2] != "hard":  # rounding can change which word it draws
        wanted = torch.cat([gradient.flatten() for gradient in torch.autograd.grad(exact, weights)])
        assert torch.cosine_similarity(torch.cat([p.grad.flatten() for p in weights]), wanted, dim=0) > 0.97
    assert all(p.grad.isfinite().all() for p in weights)
