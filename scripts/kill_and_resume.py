#!/usr/bin/env python
"""Kill one training run many times with SIGKILL, and check that it ends as the unbroken run does.

Every other kill comes at a random instant of training. The rest wait for a save to begin, and strike within it.
"""

import argparse
import json
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NMT = [sys.executable, "-m", "nmt"]
STEPS_FOR_EACH_KILL = 16
SETTINGS = [
    "model.hidden_size=32",
    "model.embedding_size=32",
    "training.batch_tokens=1000",
    "training.accumulate=2",
    "training.ema_decay=0.99",
    "training.subword_sampling=0.1",
    "training.checkpoint_every=2",
    "training.log_every=3",
    "validation.every=50",
    "validation.max_sentences=20",
]


def train_command(data: Path, out: Path, steps: int) -> list[str]:
    sets = [part for setting in [*SETTINGS, f"training.max_steps={steps}"] for part in ("--set", setting)]
    places = ["--data", str(data), "--out", str(out), "--device", "cpu", "--threads", "1"]
    return [*NMT, "train", "--config", "luong_general", "--resume", *places, *sets]


def unfinished_saves(run: Path) -> set[Path]:
    """Checkpoint folders that run.json does not name: half written, not yet committed, or half pruned."""
    index = json.loads((run / "run.json").read_text())
    return {
        path for path in (run / "checkpoints").glob("*") if path.name not in index["best"] + index["last"]
    }


def kill_once(command: list[str], run: Path, in_a_save: bool, chance: random.Random) -> bool:
    """Says whether the kill really fell within a save."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        if not any(line.startswith("engine:") for line in process.stderr):
            sys.exit("The run ended or failed before it could be killed.")
        time.sleep(chance.uniform(0, 0.5))
        if in_a_save:
            while process.poll() is None and not unfinished_saves(run):
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.01))
        process.kill()
    return bool(unfinished_saves(run))


def outcome(run: Path) -> tuple[bytes, list[dict[str, float]]]:
    last = json.loads((run / "run.json").read_text())["last"][0]
    lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
    untimed = [
        {key: value for key, value in line.items() if not re.search("second|memory", key)} for line in lines
    ]
    return (run / "checkpoints" / last / "weights.safetensors").read_bytes(), untimed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    chance, steps = random.Random(options.seed), options.kills * STEPS_FOR_EACH_KILL

    with tempfile.TemporaryDirectory() as scratch:
        data, unbroken, broken = (Path(scratch, name) for name in ("data", "unbroken", "broken"))
        subprocess.run([*NMT, "prepare", "demo", "--out", str(data)], check=True, capture_output=True)
        subprocess.run(train_command(data, unbroken, steps), check=True, capture_output=True)
        command = train_command(data, broken, steps)
        in_saves = sum(kill_once(command, broken, bool(kill % 2), chance) for kill in range(options.kills))
        subprocess.run(command, check=True, capture_output=True)
        weights, metrics = (a == b for a, b in zip(outcome(unbroken), outcome(broken), strict=True))
    print(f"{options.kills} kills in {steps} steps, {in_saves} of them during a save")
    print(
        f"weights: {'identical' if weights else 'DIFFERENT'}; metrics: {'identical' if metrics else 'DIFFERENT'}"
    )
    sys.exit(0 if weights and metrics else 1)


if __name__ == "__main__":
    main()
