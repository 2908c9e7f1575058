"""The Python API, on a small trained model and on models with random weights."""

import itertools
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from networks import with_direction
from runs import translator_of

from nmt import NmtError, SearchOptions, Translator
from nmt.backends.weights import network_of
from nmt.formats.documents.units import Unit
from nmt.model.seq2seq import Batch
from nmt.store import load_model
from nmt.text import normalize
from nmt.text.sentences import sentence_ends
from nmt.tokenizer import BOS, EOS, PAD, UNK
from nmt.translation.pipeline import plan
from nmt.translation.results import AttentionWeights, word_links
from nmt.translation.scoring import score_pairs

ANY_TEXT = st.text(max_size=30) | st.text(
    " \t\r\n\0\u200b\u200d\ufeff\u2028\u3000▁<s>.。a\u0301", max_size=30
)


def texts(translations):
    return [each.text for each in translations]


def assert_clean(text):
    assert normalize(text) and text == " ".join(text.split()) and "\ufffd" not in text and "<unk>" not in text
    assert all(normalize(character) for character in text.replace(" ", ""))


@settings(max_examples=12)
@given(st.lists(ANY_TEXT, max_size=8), st.integers(1, 4))
def test_any_lines_in_give_as_many_out_in_order_at_any_batch_size(trained, lines, batch_size):
    together = trained.translate(lines, max_length=8)
    assert [each.source for each in together] == lines
    assert texts(trained.translate(lines[::-1], max_length=8, batch_size=batch_size))[::-1] == texts(together)
    for line, text in zip(lines, texts(together), strict=True):
        assert bool(text) == bool(normalize(line))
        assert len(text.splitlines()) == bool(text)
    for text in filter(None, texts(trained.translate(lines, max_length=8, verbatim=True))):
        assert_clean(text)


@pytest.mark.parametrize("kind", ["bpe", "char"])
@pytest.mark.parametrize(
    "options", [{"beam": 1}, {"n_best": 5}, {"sample": True, "n_best": 5, "temperature": 3}]
)
def test_text_is_clean_whatever_the_model_prefers(untrained, kind, options):
    vocabulary = untrained(kind).tokenizer.target
    byte = {vocabulary.byte_value(piece): piece for piece in range(len(vocabulary))}
    space = vocabulary.encode("\u0416")[0]
    broken, invisible = b"\n\0\x7f\xc0\xff\xed\xa0\xf4\x90", "\x85\u2028\u200b\ufeff\u3000".encode()
    for favour in (
        [PAD, UNK, BOS, EOS],
        [space, byte[32], EOS],
        *([byte[b] for b in set(bs)] for bs in (broken, invisible)),
    ):
        translator = translator_of(untrained(kind, favour))
        for limit in (1, 2, 6):
            for translation in translator.translate(["A dog runs.", "?"], max_length=limit, **options):
                for hypothesis in translation.hypotheses:
                    assert_clean(hypothesis.text)


def test_the_length_limit_follows_the_corpus(untrained):
    model = untrained("char")
    model.weights["output.bias"][EOS] = -50
    for ratio, limit in ((0.3, 18), (4, 42)):
        translator = translator_of(with_direction(model, length_ratio=ratio))
        [translation] = translator.translate(["dog"], attention=True, verbatim=True)
        assert len(translation.hypotheses[0].attention.target_pieces) == limit


def test_the_fast_engine_gives_the_reference_output(stored_run, sentences):
    fast, reference = (
        Translator.load(stored_run, engine=engine, workers=workers).translate(sentences)
        for engine, workers in (("fast", 2), ("reference", 1))
    )
    assert texts(fast) == texts(reference)
    assert [each.score for each in fast] == pytest.approx([each.score for each in reference], abs=1e-4)


def test_n_best_is_ordered_and_leaves_the_best_alone(trained, sentences):
    several = trained.translate(sentences, n_best=4)
    assert texts(several) == texts(trained.translate(sentences))
    for scores in ([hypothesis.score for hypothesis in each.hypotheses] for each in several):
        assert len(scores) == 4 and scores == sorted(scores, reverse=True)


def test_a_sample_depends_on_its_line_and_the_seed_alone(trained, sentences):
    options, lines = SearchOptions(sample=True, temperature=1.5, top_p=0.95), sentences[:5]
    first = texts(trained.translate(lines, options))
    assert texts(trained.translate(lines[:0:-1], options, batch_size=3, n_best=3)) == first[:0:-1]
    assert texts(trained.translate(lines, options, seed=2)) != first
    assert texts(trained.translate(lines, options, top_k=1)) == texts(trained.translate(lines, beam=1))


def test_threads_share_one_translator(trained, sentences):
    with ThreadPoolExecutor(4) as pool:
        parts = pool.map(trained.translate, [sentences[start : start + 5] for start in range(0, 20, 5)])
    assert texts(itertools.chain(*parts)) == texts(trained.translate(sentences[:20]))


def test_a_stream_reads_only_a_little_ahead(trained):
    for batch_size, ahead in ((1, 1), (2, 64)):
        numbers = itertools.count()
        assert next(trained.stream(map(str, numbers), batch_size=batch_size, max_length=2)).source == "0"
        assert next(numbers) == ahead


def test_using_it_changes_no_process_wide_setting(stored_run):
    script = """
import gc, logging, sys, warnings, torch, nmt.backends.pytorch
def settings():
    return (torch.get_num_threads(), torch.is_grad_enabled(), torch.get_rng_state().tolist(), gc.isenabled(),
            (torch.tensor(1e-39) * 2).item(), list(warnings.filters), list(logging.root.handlers))
torch.set_num_threads(2)
before = settings()
from nmt import Translator
Translator.load(sys.argv[1], precision="int8", workers=2).translate(["A dog."] * 3, batch_size=2, sample=True)
assert settings() == before
"""
    subprocess.run([sys.executable, "-c", script, stored_run], check=True)


@pytest.mark.parametrize(
    ("lines", "options", "error", "message"),
    [
        ("A dog.", {}, TypeError, "list of sentences"),
        (["a", None], {}, TypeError, "sentence 2"),
        (["a", "a" * 100_001], {}, NmtError, "line 2: longer than the limit of 100,000"),
        (["a " * 3000], {"attention": True}, NmtError, "at most 2,000"),
        (["a"], {"beams": 2}, NmtError, "Did you mean 'beam'"),
        (["a"], {"beam": 0}, NmtError, "`beam`: 0"),
        (["a"], {"beam": 2.5}, NmtError, "whole number"),
        (["a"], {"n_best": 6}, NmtError, "Add beam=6"),
        (["a"], {"length_penalty": float("nan")}, NmtError, "`length_penalty`: nan"),
        (["a"], {"top_k": 5}, NmtError, "Add `sample`"),
        (["a"], {"min_length": 5, "max_length": 4}, NmtError, "`min_length`"),
        (["a"], {"dictionary": {}}, NmtError, "word-level"),
    ],
)
def test_mistakes_are_named(trained, lines, options, error, message):
    with pytest.raises(error, match=message):
        trained.translate(lines, **options)


def test_an_ensemble_needs_one_tokenizer_and_one_direction(untrained):
    model = untrained()
    with pytest.raises(NmtError, match="another tokenizer"):
        translator_of(model, untrained("char"))
    with pytest.raises(NmtError, match="zh → en, not en → zh"):
        translator_of(model, with_direction(model, languages=model.direction.opposite))


def test_weights_that_are_not_numbers_are_named(untrained):
    model = untrained()
    model.weights["output.bias"][5] = torch.nan
    for sample in (False, True):
        with pytest.raises(NmtError, match="not finite"):
            translator_of(model).translate(["A dog."], sample=sample)


def test_a_long_line_is_translated_in_sentences_with_a_fault(trained, sentences):
    [_, whole] = trained.translate(["", " ".join(sentences[:12])], n_best=2, attention=True, verbatim=True)
    assert whole.text == " ".join(texts(trained.translate(sentences[:12], verbatim=True)))
    assert whole.hypotheses[0].faults == ("split",) and whole.score > whole.hypotheses[1].score
    attention = whole.hypotheses[0].attention
    assert "".join(attention.source_pieces).strip() == whole.source
    assert "".join(attention.target_pieces).strip() == whole.text
    assert np.shape(attention.weights) == (len(attention.target_pieces), len(attention.source_pieces))
    assert np.allclose(np.sum(attention.weights, axis=1), 1, atol=1e-5)


def test_chinese_is_split_and_joined_without_spaces(untrained):
    translator = translator_of(untrained("char", longest_source=12, attention={"window": "local_m"}))
    parts = ["一只狗在跑。", "猫在睡觉，狗在叫。", "下雨了吗？"]
    [whole] = translator.translate(["".join(parts)], attention=True, verbatim=True)
    assert whole.text == "".join(texts(translator.translate(parts, verbatim=True)))
    attention = whole.hypotheses[0].attention
    assert "".join(attention.source_pieces).strip() == whole.source
    assert "".join(attention.target_pieces).strip() == whole.text
    assert attention.positions[-1] >= 17


@pytest.mark.parametrize(
    ("language", "parts"),
    [
        ("en", ["Dr. J. Smith paid 3.50 e.g. here.", '"Really?"', "Yes..."]),
        ("zh", ["他说：“走吧！”", "“好。”", "真的?", "是"]),
        ("bzd", ["Sa' I.U. dör.", "Ie' wã."]),
        ("de", ["Am 3. Mai kam er.", "Gut."]),
    ],
)
def test_sentence_ends(language, parts):
    line = ("" if language == "zh" else " ").join(parts)
    ends = sentence_ends(line, language)
    assert [line[start:end].strip() for start, end in pairwise([0, *ends, len(line)]) if start < end] == parts


def test_unknown_words_are_copied_or_looked_up(untrained):
    dictionary = {"zebra": "斑 马", "yak": "牦牛"}
    translator, line = translator_of(untrained("word", [UNK])), "Zebra Okapi yak"
    options = SearchOptions(verbatim=True)
    [copied] = translator.translate([line], options, attention=True, max_length=6)
    words = [line.split()[number] for number in np.argmax(copied.hypotheses[0].attention.weights, axis=1)]
    assert copied.text == " ".join(words)
    [looked_up] = translator.translate([line], options, dictionary=dictionary, max_length=6)
    assert looked_up.text == " ".join(dictionary.get(word.lower(), word) for word in words)

    blind = translator_of(untrained("word", [UNK], attention={"score": "none"}))
    assert blind.translate([line], options, max_length=3, attention=True)[0].text == line


def test_links_join_pieces_into_words():
    weights = [[0.4, 0.3, 0.3], [0.4, 0.3, 0.3], [0.9, 0.1, 0.0]]
    attention = AttentionWeights([" a", " ", "b"], [" x", "y", " z"], weights)
    assert word_links(attention, "a b") == [(1, 0), (0, 1)]
    assert word_links(attention, "a \u200b b") == [(2, 0), (0, 1)]


def test_scores_of_given_pairs_are_the_models_own(stored_run, sentences):
    model = load_model(stored_run)
    pairs = [(sentences[0], "Der Hund."), (sentences[1], ""), ("A dog.", "Жук the ☃ " * 9), ("", "Hund")]
    for pair, scored in zip(pairs, score_pairs(translator_of(model), pairs), strict=True):
        source, target = map(model.tokenizer.source.encode, pair)
        expected = network_of(model).log_probs(Batch.of([source or [UNK]], [target]))
        assert scored == (pytest.approx(float(expected.sum()), rel=1e-4), len(expected))


@pytest.mark.parametrize("engine", ["fast", "reference"])
def test_no_tensor_is_made_on_the_default_device(untrained, engine):
    """Such a tensor would be on the CPU beside a model on a GPU."""
    models = [
        untrained(attention={"window": "local_p"}),
        untrained(decoder="bahdanau", attention={"score": "concat"}),
    ]
    translator, lines = translator_of(*models, engine=engine), ["A dog runs.", "Two men run home."]
    for options in ({}, {"sample": True, "top_k": 3}):
        expected = translator.translate(lines, max_length=4, **options)
        with torch.device("meta"):
            assert translator.translate(lines, max_length=4, **options) == expected


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize(
    "options", [{"n_best": 2, "attention": True}, {"sample": True, "no_repeat_ngram": 3}]
)
def test_a_gpu_translates_as_the_cpu_does(stored_run, trained, sentences, options):
    on_gpu = Translator.load(stored_run, device="cuda").translate(sentences, **options)
    assert np.mean(np.equal(texts(on_gpu), texts(trained.translate(sentences, **options)))) > 0.9


@given(st.text(max_size=200) | st.text("ab ,.。”\u0301", max_size=200), st.integers(5, 30))
def test_splitting_loses_nothing(trained, text, longest):
    traits = replace(trained.traits, longest_source=longest)
    prompts = plan(Unit((text,)), traits, SearchOptions(verbatim=True)).prompts
    assert "".join(prompt.text for prompt in prompts).replace(" ", "") == normalize(text).replace(" ", "")
    assert all(0 < len(prompt.ids) <= longest for prompt in prompts)


def test_no_text_is_listed_twice_among_the_best():
    translator = Translator.load(Path(__file__).parents[1] / "stored/v1_kinds/bahdanau_gru")
    [found] = translator.translate(["They can wake up."], n_best=6, beam=6)
    texts = [hypothesis.text for hypothesis in found.hypotheses]
    assert 1 < len(texts) == len(set(texts)) < 6
