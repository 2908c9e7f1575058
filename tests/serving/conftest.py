from dataclasses import replace

import numpy as np
import pytest
from networks import with_direction
from runs import STORED
from servers import served_model, serving

from nmt.backends.weights import arrays_of, build_network
from nmt.tokenizer import EOS
from nmt.tokenizer.training import train_tokenizer

KINDS = STORED.parent / "v1_kinds"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture(scope="session")
def chinese(untrained):
    """From Chinese to English, with random weights."""
    model = untrained()
    chinese, english = (
        ["一只狗在跑。", "猫在睡觉，狗在叫。", "下雨了吗？"],
        ["A dog runs.", "The cat sleeps.", "Is it raining?"],
    )
    tokenizer = train_tokenizer(chinese * 3, english * 3, kind="bpe", vocab_size=330)
    weights = arrays_of(build_network(model.config, tokenizer).requires_grad_(False))
    written = [EOS, *(piece for line in english for piece in tokenizer.target.encode(line))]
    written = np.isin(np.arange(len(tokenizer.target)), written)
    turned = replace(model, tokenizer=tokenizer, weights=weights)
    return with_direction(
        turned, languages=model.direction.opposite, shortlist={}, predictable=written, read=~written
    )


@pytest.fixture(scope="session")
def models(stored_model, chinese):
    """Three models from English to German, and one from Chinese whose name is markup."""
    kinds = [served_model(name, KINDS / name) for name in ("bahdanau_gru", "local_p_word")]
    return [served_model("run", stored_model), *kinds, served_model("<i>zh", chinese, beam=3, max_length=12)]


@pytest.fixture(scope="session")
def server(models):
    with serving(*models) as url:
        yield url
