"""Models that tests of every folder share."""

import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest
import torch
from networks import tiny_network, with_direction

from nmt import Translator
from nmt.backends.weights import arrays_of, build_network
from nmt.config import Config, parse_config
from nmt.store import CHECKPOINT_FORMAT, RunIndex, load_model, save_model
from nmt.store.migrate import whole_conventions
from nmt.store.model import ModelDirection, StoredModel
from nmt.text.languages import Direction
from nmt.tokenizer import BOS
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.tokenizer.training import train_tokenizer
from nmt.training.shortlist import build_shortlist

ENGLISH = ["A dog runs.", "The cat sleeps, and a dog barks.", "Is it raining?", "Two men run home."]
CHINESE = ["一只狗在跑。", "猫在睡觉，狗在叫。", "下雨了吗？", "两个人跑回家。"]


@pytest.fixture(scope="session")
def stored_run():
    return Path(__file__).parent / "stored/v1/run"


@pytest.fixture(scope="session")
def trained(stored_run):
    return Translator.load(stored_run, device="cpu")


@pytest.fixture(scope="session")
def sentences(stored_run):
    return (stored_run / "test.src").read_text(encoding="utf-8").splitlines()


@pytest.fixture(scope="session")
def untrained():
    """Makes English-Chinese models with random weights, which will write any piece that search lets them."""

    @cache
    def tokenizer_of(kind):
        return train_tokenizer(ENGLISH, CHINESE, kind=kind, vocab_size=330)

    def make(kind="bpe", favour=(), longest_source=24, **settings):
        tokenizer = tokenizer_of(kind)
        config = parse_config({"model": {"embedding_size": 16, "hidden_size": 32, **settings}}, "test")
        network, generator = build_network(config, tokenizer), torch.Generator().manual_seed(0)
        for parameter in network.requires_grad_(False).parameters():
            parameter.normal_(std=0.2, generator=generator)
        network.output.bias[list(favour)] += 12
        sides = (Sequences.from_lists(tokenizer.source.encode_batch(side)) for side in (ENGLISH, CHINESE))
        shortlist = build_shortlist(EncodedPairs(*sides), tokenizer)
        languages, every = Direction("en", "zh"), network.output.predictable.numpy()
        conventions = whole_conventions(None, languages, tokenizer, every, shortlist)
        only = ModelDirection(languages, BOS, {}, longest_source, 1, conventions, every, every, shortlist)
        return StoredModel(config, tokenizer, arrays_of(network), [only], step=1)

    return make


@pytest.fixture(scope="session")
def stored_model(stored_run):
    return load_model(stored_run)


@pytest.fixture(scope="session")
def random_model(stored_model):
    """Make a model of any kind, with random weights and the stored run's tokenizer."""

    def make(*kind, languages=("en", "de")):
        network = (
            tiny_network(*kind, vocabulary=len(stored_model.tokenizer.target))
            .to(torch.float32)
            .requires_grad_(False)
        )
        model = replace(stored_model, config=Config(model=network.config), weights=arrays_of(network))
        return with_direction(
            model, languages=Direction(*languages), predictable=network.output.predictable.numpy()
        )

    return make


@pytest.fixture(scope="session")
def write_run(stored_run):
    """Make a run folder around a model, or around none, with the given test pairs and fields of a training line."""

    def write(folder, model, pairs, **training):
        folder.mkdir(parents=True)
        shutil.copy(stored_run / "config.yaml", folder)
        if model:
            save_model(folder / "checkpoints" / "step-20", model, CHECKPOINT_FORMAT, lambda _: None)
        RunIndex([], ["step-20"] if model else []).write(folder)
        for side, suffix in enumerate(("src", "tgt") if pairs else ()):
            (folder / f"test.{suffix}").write_text("".join(f"{pair[side]}\n" for pair in pairs), "utf-8")
        records = [
            {"step": 10, "seconds": 30, "loss": 5.0, "target_tokens_per_second": 1234, **training},
            {"step": 20, "seconds": 90, "loss": float("nan"), "valid_bleu": 3.5, "valid_perplexity": 80},
        ]
        half_written = '{"step": 30, "lo'
        (folder / "metrics.jsonl").write_text("\n".join([*map(json.dumps, records), half_written]))
        return folder

    return write
