"""The two inexact ways to go faster."""

import numpy as np
import pytest
import torch
from networks import with_direction
from runs import translator_of

from nmt import NmtError, Translator
from nmt.backends.pytorch import TorchStepper
from nmt.corpus.prepared import PreparedCorpus
from nmt.fast.inference import kernels
from nmt.search import vocabulary
from nmt.store import load_model
from nmt.tokenizer.sequences import EncodedPairs, Sequences
from nmt.training import shortlist
from nmt.translation.scoring import score_pairs

LINES = [
    "A dog runs.",
    "?",
    "The cat sleeps, and a dog barks.",
    "Two men run home. Is it raining? A dog runs.",
]


@pytest.fixture
def int8():
    if not kernels._has_avx():
        pytest.skip("this CPU has no int8 instructions")


@pytest.mark.parametrize("name", kernels.KERNELS)
def test_each_kernel_on_one_row_and_on_many(int8, name):
    assert kernels.is_right(kernels.KERNELS[name])
    generator = torch.Generator().manual_seed(0)
    weight, bias, inputs = (torch.randn(shape, generator=generator) for shape in ((40, 33), (40,), (9, 33)))
    inputs[1] *= 1000
    inputs[2] = 0
    product = kernels.Int8Kernels(kernels.KERNELS[name]).make(weight, bias)
    together = product(inputs)
    assert ((together - (inputs @ weight.T + bias)).abs() <= 0.05 * inputs.norm(dim=1, keepdim=True)).all()
    alone = torch.cat([product(inputs[row, :, None].clone().T) for row in range(len(inputs))])
    torch.testing.assert_close(alone, together, rtol=1e-4, atol=1e-3)


def test_the_chosen_kernel_gives_a_row_the_same_bits_in_any_batch(int8):
    chosen = kernels.choose_kernels("int8", torch.device("cpu"))
    assert isinstance(chosen, kernels.Int8Kernels)
    generator = torch.Generator().manual_seed(1)
    weight, bias, inputs = (torch.randn(shape, generator=generator) for shape in ((40, 33), (40,), (9, 33)))
    product = chosen.make(weight, bias)
    for size in (1, 2, 5):
        assert torch.equal(torch.cat([product(rows) for rows in inputs.split(size)]), product(inputs))


@pytest.mark.parametrize(
    "fault",
    ["gives wrong results", "rounds by the batch's size", "lacks the instructions", "is not available"],
)
def test_int8_falls_back_with_a_message(fault, monkeypatch, caplog, stored_run, trained, sentences):
    def kernel(weights, scales, bias):
        if fault == "is not available":
            raise NotImplementedError
        weights = weights * scales[:, None]
        error = {"gives wrong results": 1, "rounds by the batch's size": 1e-4}.get(fault, 0)

        def product(inputs):
            rows = torch.stack([(weights * row).sum(dim=1) for row in inputs])  # exactly as for one row
            return rows + (0 if bias is None else bias) + error * (len(inputs) == 1)

        return product

    monkeypatch.setattr(kernels, "KERNELS", {"kernel": kernel})
    monkeypatch.setattr(kernels, "_has_avx", lambda: fault != "lacks the instructions")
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
        [s.log_prob for s in score_pairs(Translator.load(model, device="cpu", precision=p), pairs)]
        for p in ("float32", "int8")
    )
    assert rounded != exact and rounded == pytest.approx(exact, rel=0.01)
    translator = translator_of(model, precision="int8", shortlist=True)
    together, alone = (translator.translate(LINES, max_length=12, batch_size=size) for size in (9, 1))
    assert [each.text for each in alone] == [each.text for each in together]
    assert [each.score for each in alone] == pytest.approx([each.score for each in together], abs=1e-5)


def share_only(count, monkeypatch):
    """The tests' vocabularies are so small that every piece would be a common one."""
    monkeypatch.setattr(vocabulary, "SHARED", count)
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
    columns = vocabulary.OutputVocabulary(np.arange(len(tokenizer.target)) != 21, tokenizer, tables)
    own = columns.own([[10, 13], [12]])
    assert [set(row) - {0} for row in own.tolist()] == [{10, 13, 20}, {12, 22}]


def test_a_shortlist_is_each_sentences_own(stored_run, sentences, trained, monkeypatch):
    share_only(40, monkeypatch)
    model, pairs = load_model(stored_run), PreparedCorpus.open(stored_run.parent / "corpus").encoded("train")
    model = with_direction(model, shortlist=shortlist.build_shortlist(pairs, model.tokenizer))

    def translate(engine, batch_size):
        translator = translator_of(model, model, shortlist=True, engine=engine)
        return [each.text for each in translator.translate(sentences[:8], batch_size=batch_size)]

    assert translate("fast", 8) == translate("fast", 1) == translate("reference", 5)
    assert translate("fast", 8) != [each.text for each in trained.translate(sentences[:8])]
    with pytest.raises(NmtError, match="no shortlist"):
        translator_of(with_direction(model, shortlist={}), shortlist=True)


def test_fast_searches_fewer_rows_whatever_the_batch(stored_run, trained, sentences, monkeypatch):
    rows, step = [], TorchStepper.step
    monkeypatch.setattr(TorchStepper, "step", lambda *args: rows.append(len(args[2].parents)) or step(*args))
    trained.translate(sentences[:20])
    exact, fast = sum(rows), Translator.load(stored_run, device="cpu", fast=True)
    texts = [each.text for each in fast.translate(sentences[:20])]
    assert sum(rows) - exact < exact
    assert texts == [each.text for each in fast.translate(sentences[:20], batch_size=1)]
    assert len(fast.translate(sentences[:1], n_best=5)[0].hypotheses) == 5


def test_fast_takes_what_a_model_has_without_a_word(untrained, caplog):
    model = with_direction(untrained(decoder="transformer", hidden_size=16), shortlist={})
    translator = translator_of(model, fast=True)
    assert not caplog.text and translator.translate(["A dog."], max_length=3)[0].text
