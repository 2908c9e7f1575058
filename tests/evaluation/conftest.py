import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from networks import tiny_network

from nmt.backends.weights import arrays_of
from nmt.config import Config
from nmt.store import CHECKPOINT_FORMAT, RunIndex, load_model, save_model

STORED = Path(__file__).parents[1] / "stored" / "v1"


@pytest.fixture(scope="session")
def stored_run():
    return STORED / "run"


@pytest.fixture(scope="session")
def trained(stored_run):
    return load_model(stored_run)


@pytest.fixture(scope="session")
def untrained(trained):
    """Make a model of any kind, with random weights and the stored run's tokenizer."""

    def make(*kind, languages=("en", "de")):
        tokenizer = replace(trained.tokenizer, source_language=languages[0], target_language=languages[1])
        network = (
            tiny_network(*kind, vocabulary=len(tokenizer.target)).to(torch.float32).requires_grad_(False)
        )
        return replace(
            trained, config=Config(model=network.config), weights=arrays_of(network), tokenizer=tokenizer
        )

    return make


@pytest.fixture(scope="session")
def write_run(stored_run):
    """Make a run folder around a model, or around none, with the given test pairs."""

    def write(folder, model, pairs):
        folder.mkdir(parents=True)
        shutil.copy(stored_run / "config.yaml", folder)
        if model:
            save_model(folder / "checkpoints" / "step-20", model, CHECKPOINT_FORMAT, lambda _: None)
        RunIndex([], ["step-20"] if model else []).write(folder)
        for side, suffix in enumerate(("src", "tgt") if pairs else ()):
            (folder / f"test.{suffix}").write_text("".join(f"{pair[side]}\n" for pair in pairs), "utf-8")
        records = [
            {"step": 10, "seconds": 30, "loss": 5.0, "target_tokens_per_second": 1234},
            {"step": 20, "seconds": 90, "loss": float("nan"), "valid_bleu": 3.5, "valid_perplexity": 80},
        ]
        half_written = '{"step": 30, "lo'
        (folder / "metrics.jsonl").write_text("\n".join([*map(json.dumps, records), half_written]))
        return folder

    return write
