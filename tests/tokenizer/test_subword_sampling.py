import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest
from corpora import prepare, refused, sentence_pairs

from nmt.tokenizer.sampling import BpeDropout, UnigramSampler
from nmt.tokenizer.sequences import Sequences
from nmt.tokenizer.training import train_tokenizer

SAMPLE_IN_ANOTHER_PROCESS = """
import sys
from pathlib import Path
from nmt.corpus.prepared import PreparedCorpus
corpus = PreparedCorpus.open(Path(sys.argv[1]))
corpus.resampled(corpus.encoded("train"), 7, 0.2, Path(sys.argv[2]))
"""


def prepared(folder, kind):
    pairs = [
        *sentence_pairs()[:200],
        *((f"Item {n}", f"Stück {n}") for n in range(900)),
        ("a▁b <s> 龘", "等等，我来了！"),
        ("aaaaaaa", "x"),
    ]
    (folder / "c.en").write_text("".join(f"{pair[0]}\n" for pair in pairs), "utf-8")
    (folder / "c.de").write_text("".join(f"{pair[1]}\n" for pair in pairs), "utf-8")
    sizes = {"valid_size": 0, "test_size": 0, "vocab_size": 500}
    return prepare(folder / "c", out=folder / "out", tokenizer=kind, **sizes)


@pytest.fixture(scope="module", params=["bpe", "unigram"])
def corpus(request, tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("sampling"), request.param)


def test_a_sample_spells_the_same_text_in_other_pieces(corpus, tmp_path):
    plain, sampled = corpus.encoded("train"), corpus.resampled(corpus.encoded("train"), 1, 0.2, tmp_path)
    for side in ("source", "target"):
        decode = getattr(corpus.tokenizer, side).decode
        assert list(map(decode, getattr(sampled, side))) == list(map(decode, getattr(plain, side)))
        assert len(getattr(sampled, side).ids) > len(getattr(plain, side).ids)


def test_a_seed_gives_the_same_ids_on_any_call_and_in_any_process(corpus, tmp_path):
    first, other, again = (
        corpus.resampled(corpus.encoded("train"), seed, 0.2, tmp_path / "here") for seed in (7, 8, 7)
    )
    assert first.target.ids.tolist() == again.target.ids.tolist() != other.target.ids.tolist()
    subprocess.run(
        [sys.executable, "-c", SAMPLE_IN_ANOTHER_PROCESS, corpus.folder, tmp_path / "there"], check=True
    )
    here, there = (
        {p.name: p.read_bytes() for p in (tmp_path / name).iterdir()} for name in ("here", "there")
    )
    assert here == there and len(here) == 4


def test_no_dropout_is_plain_bpe_and_full_dropout_is_characters(tmp_path):
    corpus = prepared(tmp_path, "bpe")
    plain = corpus.encoded("train").source
    assert np.array_equal(corpus.resampled(corpus.encoded("train"), 1, 0.0, tmp_path).source.ids, plain.ids)
    characters = corpus.resampled(corpus.encoded("train"), 1, 1.0, tmp_path).source[0]
    assert len(characters) == 1 + len(corpus.tokenizer.source.decode(plain[0]))


def frequencies(sampler, ids, draws=5_000):
    blocks = sampler.resample(Sequences.from_lists([ids] * draws), np.random.default_rng(0))
    counts = Counter(tuple(sentence.tolist()) for block in blocks for sentence in block)
    return {segmentation: count / draws for segmentation, count in counts.items()}


def test_a_word_with_one_merge_stays_apart_at_the_dropout_rate():
    vocabulary = train_tokenizer(["a"], ["a"]).source
    whole = vocabulary.encode("a")
    assert frequencies(BpeDropout(vocabulary, 0.3), whole)[tuple(whole)] == pytest.approx(0.7, abs=0.02)


def test_unigram_samples_follow_the_model(tmp_path):
    vocabulary = prepared(tmp_path, "unigram").tokenizer.source
    ids, scores = {vocabulary.piece(n): n for n in range(len(vocabulary))}, vocabulary.scores()

    def segmentations(text):
        cuts = [cut for cut in range(1, len(text) + 1) if text[:cut] in ids]
        return (
            [(ids[text[:cut]], *rest) for cut in cuts for rest in segmentations(text[cut:])] if text else [()]
        )

    weights = {x: math.exp(0.2 * sum(scores[n] for n in x)) for x in segmentations("▁eine▁the▁eine")}
    found = frequencies(UnigramSampler(vocabulary, 0.2), vocabulary.encode("eine the eine"))
    assert len(weights) > 8
    assert {x: found.get(x, 0) for x in weights} == pytest.approx(
        {x: weight / sum(weights.values()) for x, weight in weights.items()}, abs=0.02
    )


@pytest.mark.parametrize("kind", ["word", "char"])
def test_words_and_characters_cannot_be_sampled(tmp_path, kind):
    with refused("--tokenizer bpe"):
        (corpus := prepared(tmp_path, kind)).resampled(corpus.encoded("train"), 1, 0.1, tmp_path)
