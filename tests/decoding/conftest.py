from functools import cache
from pathlib import Path

import pytest
import torch

from nmt import Translator
from nmt.backends.weights import arrays_of, build_network
from nmt.config import parse_config
from nmt.store import ModelFacts, StoredModel
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.tokenizer.training import train_tokenizer
from nmt.training.shortlist import build_shortlist

ENGLISH = ["A dog runs.", "The cat sleeps, and a dog barks.", "Is it raining?", "Two men run home."]
CHINESE = ["一只狗在跑。", "猫在睡觉，狗在叫。", "下雨了吗？", "两个人跑回家。"]


@pytest.fixture(scope="session")
def stored_run():
    return Path(__file__).parents[1] / "stored/v1/run"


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
        return train_tokenizer(ENGLISH, CHINESE, ("en", "zh"), kind=kind, vocab_size=330)

    def make(kind="bpe", favour=(), longest_source=24, **settings):
        tokenizer = tokenizer_of(kind)
        config = parse_config({"model": {"embedding_size": 16, "hidden_size": 32, **settings}}, "test")
        network, generator = build_network(config, tokenizer), torch.Generator().manual_seed(0)
        for parameter in network.requires_grad_(False).parameters():
            parameter.normal_(std=0.2, generator=generator)
        network.output.bias[list(favour)] += 12
        sides = (Sequences.from_lists(tokenizer.source.encode_batch(side)) for side in (ENGLISH, CHINESE))
        shortlist = build_shortlist(EncodedPairs(*sides), tokenizer)
        facts = ModelFacts(
            step=1, corpus_fingerprint="", pairs={}, longest_source=longest_source, length_ratio=1
        )
        return StoredModel(config, arrays_of(network), tokenizer, facts, shortlist)

    return make
