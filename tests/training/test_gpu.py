"""For a CUDA device, or the one that scripts/check_gpu names. Without one a few run on the CPU, to stay in repair."""

import os

import pytest
import torch
from networks import COMBINATIONS, VOCABULARY, name_of, random_batch, tiny_network
from runs import CORPUS, metrics, overrides, small_corpus

from nmt import Translator
from nmt.backends.weights import build_network, set_weights
from nmt.config import load_config
from nmt.corpus.prepared import PreparedCorpus
from nmt.fast import loss as fast
from nmt.model import loss as plain
from nmt.model.dropout import EVAL
from nmt.training.data import TrainingData
from nmt.training.job import Job, train
from nmt.training.prefetch import prefetch
from nmt.training.progress import Place
from nmt.training.ranks import Ranks
from nmt.training.softmax import SoftmaxSampler
from nmt.training.start import fresh_start
from nmt.training.trainer import Trainer

DEVICE = torch.device(os.environ.get("NMT_TEST_DEVICE", "cuda" if torch.cuda.is_available() else "cpu"))
ON_CUDA = DEVICE.type == "cuda"
ON_CPU = DEVICE.type == "cpu"  # where other tests cover every combination and precision
TUNED = [combination for combination in COMBINATIONS if combination[1] not in ("location", "aoa")]


@pytest.mark.skipif(DEVICE.type == "mps", reason="mps has no float64")
@pytest.mark.parametrize("combination", TUNED[:1] if ON_CPU else TUNED, ids=name_of)
def test_fast_engine_on_the_gpu_equals_the_reference_on_the_cpu(combination):
    network, batch = tiny_network(*combination, layers=2), random_batch()
    softmax = SoftmaxSampler(network.output, torch.ones(VOCABULARY).numpy(), 0).choose(batch.target, EVAL)
    loss = plain.summed_loss(network, batch, softmax, 0.1, EVAL)
    expected = loss, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    loss = fast.summed_loss(network.to(DEVICE), batch.to(DEVICE), softmax.to(DEVICE), 0.1, EVAL)
    found = loss, *torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
    torch.testing.assert_close(found, expected, check_device=False)


@pytest.mark.skipif(not ON_CUDA, reason="only CUDA can report a wait")
@pytest.mark.parametrize(
    "config", ["bahdanau", "luong_general", "luong_local_p", "luong_hard", "multi30k", "transformer"]
)
def test_a_step_never_waits_for_the_gpu(config):
    config = load_config(config, overrides({"training.ema_decay": 0.9}))
    data = TrainingData(PreparedCorpus.open(CORPUS), config.training)
    network = build_network(config, data.corpus.tokenizer)
    set_weights(network, fresh_start(config, data).weights)
    trainer = Trainer(network.to(DEVICE), config, Ranks(DEVICE))
    steps = prefetch(data.steps(Place(), SoftmaxSampler(network.output, data.piece_counts, 50), 0, 1), DEVICE)
    trainer.update(next(steps), 0, 1e-3, 1.0)
    torch.cuda.set_sync_debug_mode("error")
    try:
        result = trainer.update(next(steps), 1, 1e-3, 1.0)
    finally:
        torch.cuda.set_sync_debug_mode("default")
        steps.close()
    assert result[0] > 0


@pytest.mark.parametrize("precision", ["auto"] if ON_CPU else ["auto", "float16", "float32"])
def test_a_gpu_run_learns_resumes_and_translates_anywhere(tmp_path, precision):
    for steps in (10, 20):
        settings = {
            "training.precision": precision,
            "training.max_steps": steps,
            "optimizer.learning_rate": 0.02,
        }
        train(
            Job(
                load_config("luong_general", overrides(settings)),
                small_corpus(),
                tmp_path,
                str(DEVICE),
                resume=True,
            )
        )
    assert metrics(tmp_path)[-1]["loss"] < metrics(tmp_path)[0]["loss"]
    for device in ("cpu", str(DEVICE)):
        assert Translator.load(tmp_path, device=device).translate(["The dog sleeps."])[0].text
