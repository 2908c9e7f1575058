import json
import random
import re
from functools import cache

import pytest
from corpora import sentence_pairs
from hypothesis import example, given
from hypothesis import strategies as st

from nmt.errors import NmtError
from nmt.files import NewerFormatError
from nmt.text import normalize
from nmt.tokenizer import BOS, EOS, KINDS, PAD, UNK, Tokenizer
from nmt.tokenizer import training as tokenizer_training
from nmt.tokenizer.training import sample_lines, train_tokenizer

TRAPS = [
    "a▁b ▁ ▁▁c",
    "<s> </s> <unk> <pad> <0x41>",
    "等等，我来了！真的？",
    "ﬁ ² Ａ ▅ \ufffd",
    "می\u200cروم 👩\u200d🔬",
]
texts = st.lists(st.sampled_from(TRAPS) | st.text(), max_size=3).map(lambda parts: normalize(" ".join(parts)))


@cache
def learned(kind, joint=True):
    english, german = map(list, zip(*sentence_pairs()[:300], strict=True))
    return train_tokenizer(english + TRAPS * 20, german, kind=kind, vocab_size=600, joint=joint)


@pytest.mark.parametrize("kind", ["bpe", "unigram", "char"])
@given(text=texts)
@example(text=" ".join(TRAPS))
@example(text="")
def test_any_text_round_trips_without_special_ids(kind, text):
    vocabulary = learned(kind).source
    ids = vocabulary.encode(text)
    assert vocabulary.decode(ids) == text
    assert not {PAD, UNK, BOS, EOS} & set(ids)


@pytest.mark.parametrize("kind", KINDS)
@given(text=texts)
def test_surfaces_line_up_with_ids_and_spell_the_text(kind, text):
    vocabulary = learned(kind).source
    surfaces = vocabulary.surfaces(text)
    assert len(surfaces) == len(vocabulary.encode(text))
    assert "".join(surfaces) == (text and " " + text)


def test_a_rare_character_is_spelled_in_bytes():
    vocabulary = learned("bpe").source
    ids = vocabulary.encode("龘")
    assert [vocabulary.byte_value(token) for token in ids] == [None, *"龘".encode()]
    assert vocabulary.surfaces("龘") == [" ", "", "", "龘"]


def test_words_split_from_punctuation_and_rare_ones_are_unknown():
    text = ['The dog, a t-shirt. The "dog".', "The dog. The dog. The dog. Yak"]
    vocabulary = train_tokenizer(text, [], kind="word", vocab_size=7).source
    assert vocabulary.surfaces("The t-shirt, 3.5 (it's).") == [
        " The",
        " t-shirt",
        ",",
        " 3.5",
        " (",
        "it's",
        ")",
        ".",
    ]
    assert vocabulary.encode("The Yak gnu.")[1:3] == [UNK, UNK]
    assert vocabulary.decode([BOS, *vocabulary.encode("The Yak dog."), EOS, PAD]) == "The <unk> dog."


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("text", ["The tea is cold. 茶凉了。", "▁", "<s>", "é" * 70_000], ids=range(4))
def test_the_stated_minimum_size_works_and_the_size_is_a_ceiling(kind, text):
    with pytest.raises(NmtError, match="minimum is") as refusal:
        train_tokenizer([text], [text], kind=kind, vocab_size=1)
    minimum = int(re.findall(r"minimum is (\d+)", str(refusal.value))[0])
    for size in (minimum, 8000):
        assert len(train_tokenizer([text], [text], kind=kind, vocab_size=size).source) <= size


@pytest.mark.parametrize("kind", ["bpe", "unigram"])
def test_more_chinese_characters_than_ids_still_leave_room_for_words(kind):
    chance = random.Random(0)
    lines = [f"我们{chr(0x5000 + n)}{chr(0x5000 + chance.randrange(2000))}，好吗？" for n in range(2000)]
    vocabulary = train_tokenizer(lines, [], kind=kind, vocab_size=800).source
    assert len(vocabulary) <= 800
    assert len(vocabulary.encode("我们")) == 1
    assert [vocabulary.decode(ids) for ids in vocabulary.encode_batch(lines)] == lines


def test_the_sample_is_bounded_seeded_and_keeps_pairs_together(tmp_path, monkeypatch):
    paths = [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        path.write_text("".join(f"{n:04}\n" for n in range(5000)))
    monkeypatch.setattr(tokenizer_training, "SAMPLE_BYTES", 5000)
    sources, targets = sample_lines(paths, 5000, seed=1)
    assert sources == targets == sample_lines(paths, 5000, seed=1)[0] != sample_lines(paths, 5000, seed=2)[0]
    assert 400 < len(sources) < 600 and int(sources[-1]) > 4900


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("joint", [True, False])
def test_a_saved_tokenizer_loads_the_same(tmp_path, kind, joint):
    learned(kind, joint).save(tmp_path / "tokenizer", ("en", "de"))
    loaded = Tokenizer.load(tmp_path / "tokenizer")
    assert (loaded.kind, loaded.joint) == (kind, joint)
    assert loaded.fingerprint == learned(kind, joint).fingerprint != learned(kind, not joint).fingerprint
    assert loaded.target.encode("Der Hund.") == learned(kind, joint).target.encode("Der Hund.")


@pytest.mark.parametrize("kind", ["bpe", "word"])
@pytest.mark.parametrize("keep", [0, 1, 500, None])
def test_a_cut_or_missing_vocabulary_is_named(tmp_path, kind, keep):
    learned(kind).save(tmp_path, ("en", "de"))
    (path,) = tmp_path.glob("joint.*")
    path.unlink() if keep is None else path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(NmtError, match=r"damaged|missing"):
        Tokenizer.load(tmp_path)


def test_a_newer_tokenizer_is_refused(tmp_path):
    learned("bpe").save(tmp_path, ("en", "de"))
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))
    with pytest.raises(NewerFormatError):
        Tokenizer.load(tmp_path)
