"""What scripts/check_gpu runs. Each check prints one line, and a failed one does not stop the others."""

import argparse
import os
import platform
import subprocess
import sys
import time
import traceback
from importlib.metadata import version
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from benchmarking.measuring import read_pace

import nmt
from nmt.backends.devices import choose_device
from nmt.backends.weights import build_network
from nmt.config import load_config
from nmt.corpus.prepared import PreparedCorpus
from nmt.files import packaged
from nmt.model.dropout import EVAL
from nmt.model.initialise import initialise
from nmt.model.seq2seq import Batch
from nmt.training.data import MicroBatch, TrainingData
from nmt.training.softmax import SoftmaxSampler
from nmt.training.trainer import Criterion

TOLERANCE = 0.01  # relative; outside a run, cuDNN's RNNs multiply in TF32
DEMO = {
    "model.embedding_size": 128,
    "model.hidden_size": 128,
    "model.dropout": 0.1,
    "training.max_steps": 500,
}
DEMO_BLEU = 90
CONFIGS = sorted(packaged("configs").rglob("*.yaml"))
SECONDS_ON_CPU, SECONDS_ON_GPU = 1, 10  # for each speed

Outcome = tuple[bool, str]


def gpu_tests(device: torch.device, work: Path) -> Outcome:
    tests = Path(__file__).parents[1] / "tests/training/test_gpu.py"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", tests],
        env=os.environ | {"NMT_TEST_DEVICE": str(device)},
        capture_output=True,
        text=True,
    )
    passed = done.returncode == 0
    return passed, done.stdout.splitlines()[-1] if passed else done.stdout + done.stderr


def gradients(device: torch.device, work: Path) -> Outcome:
    """The device's own engine against the CPU's reference, in float32 and without dropout."""
    corpus, errors = PreparedCorpus.open(work / "demo"), {}
    for path in CONFIGS:
        config = load_config(str(path), ["training.precision=float32", "training.made_pairs=0"])
        data, network = TrainingData(corpus, config.training), build_network(config, corpus.tokenizer)
        torch.manual_seed(0)
        initialise(network, torch.from_numpy(data.piece_counts))
        pairs = data.offered[0].pairs
        batch = Batch.of(*([side[i] for i in range(4)] for side in (pairs.source, pairs.target)))
        softmax = SoftmaxSampler(network.output, data.piece_counts, 0).choose(batch.target, EVAL)
        results = []
        for place, engine in (("cpu", "reference"), (device, "auto")):
            criterion = Criterion(network.to(place), config.training.model_copy(update={"engine": engine}))
            loss = criterion(MicroBatch(batch, softmax, EVAL), 1.0)
            parts = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
            results.append([loss.detach().cpu(), torch.cat([part.flatten() for part in parts]).cpu()])
        gaps = [(found - wanted).norm() / wanted.norm() for wanted, found in zip(*results, strict=True)]
        errors[path.stem] = float(torch.stack(gaps).max())
    if wrong := {name: error for name, error in errors.items() if not error < TOLERANCE}:
        return False, f"relative errors of {wrong}"
    return True, f"{len(errors)} configs, with a relative error of {max(errors.values()):.0e} at most"


def demo(device: torch.device, work: Path) -> Outcome:
    nmt.train("luong_general", data=work / "demo", out=work / "run", device=str(device), set=DEMO)
    bleu = nmt.evaluate(work / "run", device=str(device)).systems[0].bleu
    return bleu >= DEMO_BLEU, f"BLEU {bleu:.1f}; it should pass {DEMO_BLEU}"


def speeds(device: torch.device, work: Path) -> Outcome:
    """On the demo's short sentences and small vocabulary, so they compare only with other such reports."""
    cases = [("yardstick", 1024), ("yardstick", 8192), ("luong_paper", None)]
    seconds, warm_up_steps = SECONDS_ON_GPU, 5
    if device.type == "cpu":
        cases, seconds, warm_up_steps = cases[:1], SECONDS_ON_CPU, 0
    found = []
    for (config, tokens), engine in product(cases, ("auto", "reference")):
        settings = {
            "training.max_minutes": seconds / 60,
            "training.engine": engine,
            "training.log_every": 5,
            "training.batch_tokens": tokens,
            "validation.enabled": False,
        }
        nmt.train(
            config, data=work / "demo", out=work / "speed", force=True, device=str(device), set=settings
        )
        speed = read_pace(work / "speed", after_step=warm_up_steps).tokens_per_second
        found.append(f"{config}, batches of {tokens or 'the paper'}, engine {engine}: {speed:,.0f} tokens/s")
    translator = nmt.Translator.load(work / "run", device=str(device))
    lines = [source for source, _ in PreparedCorpus.open(work / "demo").text("test")]
    translator.translate(lines[:5])
    began = time.perf_counter()
    translator.translate(lines)
    found.append(f"the demo model at beam 5: {len(lines) / (time.perf_counter() - began):,.0f} lines/s")
    return True, "".join(f"\n  - {line}" for line in found)


def passes_all(device: torch.device, work: Path) -> bool:
    """`work` holds the prepared demo."""
    outcomes = []
    for check in (gpu_tests, gradients, demo, speeds):
        try:
            passed, text = check(device, work)
        except Exception:
            passed, text = False, traceback.format_exc()
        print(f"- {check.__name__.replace('_', ' ')}: {'ok' if passed else 'FAILED'}. {text}", flush=True)
        outcomes.append(passed)
    return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda", help="cuda, cuda:N, mps or cpu")
    device = choose_device(parser.parse_args().device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"nmt {version('nmt')} on {name}; torch {torch.__version__}; {platform.platform()}", flush=True)
    with TemporaryDirectory() as folder:
        nmt.prepare("demo", out=Path(folder, "demo"))
        return 0 if passes_all(device, Path(folder)) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except nmt.NmtError as error:
        sys.exit(f"error: {error}")
