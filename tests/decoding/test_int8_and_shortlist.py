"""The two inexact ways to go faster."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from nmt import NmtError, Translator
from nmt.checkpoint import load_model
from nmt.corpus.prepared import PreparedCorpus
from nmt.corpus.sequences import EncodedPairs, Sequences
from nmt.decoding.engine import Engine
from nmt.decoding.scoring import score_pairs
from nmt.fast import shortlist
from nmt.fast.inference import products

LINES = [
    "A dog runs.",
    "?",
    "The cat sleeps, and a dog barks.",
    "Two men run home. Is it raining? A dog runs.",
]


@pytest.fixture
def int8(monkeypatch):
    """int8 by the first kernel that is right here, however slow."""
    monkeypatch.setattr(products, "_is_fast", lambda kernel: True)
    monkeypatch.setattr(products, "_fault", products._fault.__wrapped__)
    if all(map(products._fault, products.KERNELS.values())):
        pytest.skip("this torch has no int8 kernel")


@pytest.mark.parametrize("name", products.KERNELS)
def test_each_kernel_on_one_row_and_on_many(int8, name):
    if fault := products._fault(products.KERNELS[name]):
        pytest.skip(f"{name} {fault}")
    generator = torch.Generator().manual_seed(0)
    weight, bias, inputs = (torch.randn(shape, generator=generator) for shape in ((40, 33), (40,), (9, 33)))
    inputs[1] *= 1000
    inputs[2] = 0
    product = products.Int8Products(products.KERNELS[name]).make(weight, bias)
    together = product(inputs)
    assert ((together - (inputs @ weight.T + bias)).abs() <= 0.05 * inputs.norm(dim=1, keepdim=True)).all()
    for row in range(len(inputs)):
        assert torch.equal(product(inputs[row, :, None].clone().T), together[row : row + 1])


@pytest.mark.parametrize("fault", ["gives wrong results", "is slower than float32", "is not available"])
def test_int8_falls_back_with_a_message(fault, monkeypatch, caplog, stored_run, trained, sentences):
    def kernel(weights, scales, bias):
        if fault == "is not available":
            raise NotImplementedError
        weights = weights * scales[:, None]
        is_wrong = fault == "gives wrong results"
        return lambda inputs: inputs @ weights.T + bias + (is_wrong and len(inputs) == 1)

    monkeypatch.setattr(products, "KERNELS", {"kernel": kernel})
    monkeypatch.setattr(products, "_is_fast", lambda kernel: fault != "is slower than float32")
    translator = Translator.load(stored_run, precision="int8")
    assert f"kernel {fault}" in caplog.text and "Using float32" in caplog.text
    assert translator.translate(sentences[:3]) == trained.translate(sentences[:3])


@pytest.mark.parametrize(
    "settings",
    [
        {"layer_norm": True, "layers": 2},
        {"cell": "gru", "attention": {"score": "dot", "window": "local_p", "half_width": 1}},
        {"decoder": "bahdanau", "attention": {"score": "concat", "window": "local_m", "half_width": 1}},
        {"attention": {"score": "location"}, "encoder": {"self_attention_layers": 1}},
        {"decoder": "bahdanau", "cell": "gru", "attention": {"score": "none"}},
    ],
)
def test_int8_is_close_to_float32_and_depends_on_no_neighbour(int8, untrained, settings):
    model, pairs = (
        untrained("char", longest_source=100, **settings),
        [(line, "一只狗在跑。") for line in LINES],
    )
    exact, rounded = (
        [s.log_prob for s in score_pairs(Engine([model], p), pairs)] for p in ("float32", "int8")
    )
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.01)
    translator = Translator([model], precision="int8", shortlist=True)
    together, alone = (translator.translate(LINES, max_length=12, batch_size=size) for size in (9, 1))
    assert [each.text for each in alone] == [each.text for each in together]
    assert [each.score for each in alone] == pytest.approx([each.score for each in together], abs=1e-5)


def share_only(count, monkeypatch):
    """The tests' vocabularies are so small that every piece would be a common one."""
    monkeypatch.setattr(shortlist, "SHARED", count)
    monkeypatch.setattr(shortlist, "NEVER_PARTNERS", count)


def test_the_shortlist_finds_partners_and_copies(untrained, monkeypatch):
    share_only(1, monkeypatch)
    tokenizer = untrained().tokenizer
    sources = [[9, 10], [9, 11], [9, 10, 11], [9, 12], []]
    targets = [[8, 20], [8, 21], [8, 20, 21], [8, 22, 22], [8]]
    tables = shortlist.build_shortlist(
        EncodedPairs(*map(Sequences.from_lists, (sources, targets))), tokenizer
    )
    assert tables["common"].tolist() == [8, 20, 21, 22]
    assert tables["partners"][10:13, :2].tolist() == [[20, 21], [21, 20], [22, 0]]
    columns = shortlist.Columns(np.arange(len(tokenizer.target)) != 21, tokenizer, tables)
    own = columns.own(np.array([[10, 13], [12, 0]]))
    assert [set(row) - {0} for row in own.tolist()] == [{10, 13, 20}, {12, 22}]


def test_a_shortlist_is_each_sentences_own(stored_run, sentences, trained, monkeypatch):
    share_only(40, monkeypatch)
    model, pairs = load_model(stored_run), PreparedCorpus.open(stored_run.parent / "corpus").encoded("train")
    model = replace(model, shortlist=shortlist.build_shortlist(pairs, model.tokenizer))

    def translate(engine, batch_size):
        translator = Translator([model, model], shortlist=True, engine=engine)
        return [each.text for each in translator.translate(sentences[:8], batch_size=batch_size)]

    assert translate("fast", 8) == translate("fast", 1) == translate("reference", 5)
    assert translate("fast", 8) != [each.text for each in trained.translate(sentences[:8])]
    with pytest.raises(NmtError, match="no shortlist"):
        Translator([replace(model, shortlist={})], shortlist=True)
