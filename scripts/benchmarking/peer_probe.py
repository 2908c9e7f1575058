"""Run a peer's own training command, noting the time and the token count after each of its steps.

Usage, with the peers' Python: peer_probe.py opennmt|joey CONFIG METRICS WARM_UP_STEPS SECONDS
METRICS gets lines like those of nmt's metrics.jsonl. The process ends SECONDS after the warm-up.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path


class StepLog:
    def __init__(self, path: Path, warm_up_steps: int, seconds: float) -> None:
        self.file = path.open("w", buffering=1)
        self.warm_up_steps, self.seconds = warm_up_steps, seconds
        self.step = self.tokens = 0
        self.start, self.end = 0.0, float("inf")

    def before_step(self) -> None:
        if self.step == 0:
            self.start = time.perf_counter()

    def after_step(self, tokens: int, loss: float) -> None:
        now = time.perf_counter()
        self.step += 1
        self.tokens += tokens
        line = {"step": self.step, "loss": loss, "target_tokens": self.tokens, "seconds": now - self.start}
        print(json.dumps(line), file=self.file)
        if self.step == self.warm_up_steps:
            self.end = now + self.seconds
        if now >= self.end:
            os._exit(0)  # no checkpoint is wanted


def train_opennmt(config: str, log: StepLog) -> None:
    from onmt.trainer import Trainer

    step = Trainer._gradient_accumulation

    def logged_step(trainer, batches, normalization, totals, recent) -> None:
        log.before_step()
        tokens, loss = totals.n_words, totals.loss
        step(trainer, batches, normalization, totals, recent)
        log.after_step(totals.n_words - tokens, (totals.loss - loss) / (totals.n_words - tokens))

    Trainer._gradient_accumulation = logged_step
    sys.argv[1:] = ["-config", config]
    runpy.run_module("onmt.bin.train", run_name="__main__")


def train_joey(config: str, log: StepLog) -> None:
    from joeynmt.training import TrainManager

    step = TrainManager._train_step

    def logged_step(manager, batch) -> tuple[float, int]:
        log.before_step()
        loss, correct = step(manager, batch)
        log.after_step(batch.ntokens, loss)
        return loss, correct

    TrainManager._train_step = logged_step
    sys.argv[1:] = ["train", config, "--skip-test"]
    runpy.run_module("joeynmt", run_name="__main__")


if __name__ == "__main__":
    peer, config, metrics, warm_up_steps, seconds = sys.argv[1:]
    train = {"opennmt": train_opennmt, "joey": train_joey}[peer]
    train(config, StepLog(Path(metrics), int(warm_up_steps), float(seconds)))
