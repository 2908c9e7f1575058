"""What scripts/check_gpu runs. Each check prints one line, and a failed one does not stop the others.

The targets of speed are for an H100. Any other card's speeds are printed beside them, and fail nothing.
"""

import argparse
import os
import platform
import subprocess
import sys
import traceback
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from benchmarking.measuring import read_pace, run

import nmt
from nmt.backends.devices import choose_device
from nmt.backends.weights import build_network
from nmt.config import load_config
from nmt.corpus.prepared import PreparedCorpus
from nmt.files import packaged
from nmt.model.dropout import EVAL
from nmt.model.initialise import initialise
from nmt.model.seq2seq import Batch
from nmt.store import load_model
from nmt.training.data.softmax import SoftmaxSampler
from nmt.training.engine import choose_engine

TOLERANCE = 0.01  # relative; outside a run, cuDNN's RNNs multiply in TF32
CONFIGS = sorted(packaged("configs").rglob("*.yaml"))
TOKENS_A_SECOND = {936: 240_000, 3744: 650_000}  # by the yardstick's batch
WARM_UP_STEPS, TIMED_STEPS = 500, 1000  # by the first, nearly every shape has its graph
TRAINING_SECONDS, BLEU, TRANSLATING_SECONDS = 25, 39, 6
SETTINGS: list[str] = []  # for the default run

Outcome = tuple[bool, str]


@dataclass(frozen=True)
class Checks:
    device: torch.device
    data: Path  # Multi30k, prepared
    work: Path
    is_h100: bool = False

    def gpu_tests(self) -> Outcome:
        tests = Path(__file__).parents[1] / "tests/training/test_gpu.py"
        done = subprocess.run(
            [sys.executable, "-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", tests],
            env=os.environ | {"NMT_TEST_DEVICE": str(self.device)},
            capture_output=True,
            text=True,
        )
        passed = done.returncode == 0
        return passed, done.stdout.splitlines()[-1] if passed else done.stdout + done.stderr

    def gradients(self) -> Outcome:
        """The device's own engine against the CPU's reference, in float32 and without dropout."""
        corpus, errors = PreparedCorpus.open(self.data), {}
        pairs, counts = corpus.encoded("train"), np.ones(len(corpus.tokenizer.target))
        batch = Batch.of(*([side[i] for i in range(4)] for side in (pairs.source, pairs.target)))
        for path in CONFIGS:
            config = load_config(str(path))
            network = build_network(config, corpus.tokenizer)
            torch.manual_seed(0)
            initialise(network, torch.from_numpy(counts))
            softmax = SoftmaxSampler(network.output, counts, 0).choose(batch.target, EVAL)
            results = []
            for place, name in ((torch.device("cpu"), "reference"), (self.device, "auto")):
                engine = choose_engine(network.to(place), config.training.model_copy(update={"engine": name}))
                loss = engine.summed_loss(network, batch.to(place), softmax.to(place), 0.1, EVAL)
                parts = torch.autograd.grad(loss, list(network.parameters()), materialize_grads=True)
                results.append([loss.detach().cpu(), torch.cat([part.flatten() for part in parts]).cpu()])
            gaps = [(found - wanted).norm() / wanted.norm() for wanted, found in zip(*results, strict=True)]
            errors[path.stem] = float(torch.stack(gaps).max())
        if wrong := {name: error for name, error in errors.items() if not error < TOLERANCE}:
            return False, f"relative errors of {wrong}"
        return True, f"{len(errors)} configs, with a relative error of {max(errors.values()):.0e} at most"

    def yardstick(self) -> Outcome:
        out, passed, figures = self.work / "yardstick", True, []
        for batch, target in TOKENS_A_SECOND.items():
            settings = [f"training.batch_tokens={batch}", f"training.max_steps={WARM_UP_STEPS + TIMED_STEPS}"]
            self._train("yardstick", out, [*settings, "training.precision=auto", "validation.enabled=false"])
            speed = read_pace(out, after_step=WARM_UP_STEPS).tokens_per_second
            passed &= speed >= target or not self.is_h100
            figures.append(f"{speed:,.0f} tokens/s at {batch:,} a batch (target {target:,})")
        return passed, "; ".join(figures)

    def default_run(self) -> Outcome:
        seconds = self._train("luong_general", self.work / "run", SETTINGS)
        return seconds < TRAINING_SECONDS or not self.is_h100, f"{seconds:.1f} s (target {TRAINING_SECONDS})"

    def score(self) -> Outcome:
        bleu = nmt.evaluate(self.work / "run", device=str(self.device)).systems[0].bleu
        return bleu >= BLEU, f"BLEU {bleu:.1f} (target {BLEU})"

    def translating(self) -> Outcome:
        source = self.data / "train.en"
        seconds = self._nmt("translate", self.work / "run", source, "-o", self.work / "translated")
        lines = source.read_bytes().count(b"\n")
        passed = seconds < TRANSLATING_SECONDS or not self.is_h100
        return passed, f"{lines:,} lines in {seconds:.1f} s (target {TRANSLATING_SECONDS})"

    def same_bits(self) -> Outcome:
        self._train("luong_general", self.work / "again", SETTINGS)
        first, second = (load_model(self.work / name).weights for name in ("run", "again"))
        differing = [name for name in first if not np.array_equal(first[name], second[name])]
        return not differing, f"{len(differing)} of {len(first)} tensors differ between two runs of one seed"

    def _train(self, config: str, out: Path, settings: list[str]) -> float:
        flags = [word for setting in settings for word in ("--set", setting)]
        return self._nmt("train", "--config", config, "--data", self.data, "--out", out, "--force", *flags)

    def _nmt(self, *words: object) -> float:
        """The command's seconds, less those of importing torch."""
        log = self.work / "log"
        whole = run([sys.executable, "-m", "nmt", *words, "--device", self.device], log).seconds
        return whole - run([sys.executable, "-c", "import torch"], log).seconds

    def all_pass(self) -> bool:
        outcomes = []
        for name in (
            "gpu_tests",
            "gradients",
            "yardstick",
            "default_run",
            "score",
            "translating",
            "same_bits",
        ):
            try:
                passed, text = getattr(self, name)()
            except Exception:
                passed, text = False, traceback.format_exc()
            print(f"- {name.replace('_', ' ')}: {'ok' if passed else 'FAILED'}. {text}", flush=True)
            outcomes.append(passed)
        return all(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", nargs="?", default="cuda", help="cuda, cuda:N, mps or cpu")
    parser.add_argument(
        "--data", type=Path, help="Multi30k en-de, prepared with its test set. Default: download it"
    )
    options = parser.parse_args()
    device = choose_device(options.device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print(f"nmt {version('nmt')} on {name}; torch {torch.__version__}; {platform.platform()}", flush=True)
    with TemporaryDirectory() as folder:
        data = options.data or Path(folder, "multi30k")
        if not options.data:
            nmt.prepare("multi30k", src="en", tgt="de", out=data)
        return 0 if Checks(device, data, Path(folder), "H100" in name).all_pass() else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except nmt.NmtError as error:
        sys.exit(f"error: {error}")
