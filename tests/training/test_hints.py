"""Models that learn to follow a glossary's term, and one that was also trained on near matches."""

import random

import numpy as np
import pytest
from corpora import WORDS, prepare, word_for_word, write_words
from runs import curriculum_of, small_corpus, train_here

from nmt import Translator
from nmt.config.schema import TrainingConfig
from nmt.text.conventions import Conventions
from nmt.text.glossary import count_forms

LEARNS = {
    "model.hidden_size": 48,
    "model.embedding_size": 48,
    "model.dropout": 0,
    "training.max_steps": 500,
    "training.log_every": 100,
    "optimizer.learning_rate": 0.01,
    "validation.enabled": False,
}


def test_a_model_follows_a_term_that_it_is_shown(tmp_path, monkeypatch):
    data = prepare(write_words(tmp_path / "c", "en ru", range(500)), out=tmp_path / "data", tgt="ru")
    train_here(
        tmp_path / "run", LEARNS | {"training.made_pairs": 0.7, "training.term_hints": True}, data=data.folder
    )
    translator = Translator.load(tmp_path / "run")
    lines = [line for line in word_for_word("en", range(1000, 1100)) if "dog" in line and "bird" not in line]
    expected = [
        " ".join(WORDS["ru"][WORDS["en"].index(word)] for word in line.replace("dog", "bird").split())
        for line in lines
    ]

    searched, search = [], translator.searcher.search

    def counted(queries, *rest):
        searched.extend(queries)
        return search(queries, *rest)

    monkeypatch.setattr(translator.searcher, "search", counted)
    found = translator.translate(lines, glossary={"dog": "птица"}, attention=True)
    assert sum(each.text == line for each, line in zip(found, expected, strict=True)) >= 0.8 * len(lines)
    assert all("птица" in each.text for each in found)
    assert len(searched) < 1.3 * len(lines)  # it seldom needed the symbol
    for each in found:
        attention = each.hypotheses[0].attention
        assert "".join(attention.source_pieces).strip() == each.source
        assert np.shape(attention.weights) == (len(attention.target_pieces), len(attention.source_pieces))


def test_a_new_memory_guides_a_model_with_no_retraining(tmp_path):
    """Stored runs have `match_hints`. Each family of sentences has a first word that only a near match can tell."""
    chance = random.Random(1)

    def family():
        words, style = chance.sample(range(12), 7), chance.choice(WORDS["ru"])
        for last in words[5:]:
            source, target = (
                " ".join(WORDS[side][word] for word in [*words[:5], last]) for side in ("en", "ru")
            )
            yield source, f"{style} {target}"

    corpus = tmp_path / "c.tsv"
    corpus.write_text(
        "".join(f"{source}\t{target}\n" for _ in range(600) for source, target in family()), "utf-8"
    )
    data = prepare(str(corpus), out=tmp_path / "data", tgt="ru")
    train_here(
        tmp_path / "run",
        LEARNS | {"training.made_pairs": 0, "training.max_steps": 700, "training.match_hints": True},
        "localisation",
        data.folder,
    )

    translator = Translator.load(tmp_path / "run")
    remembered, new = zip(*(family() for _ in range(30)), strict=True)

    def right(**options):
        found = translator.translate([source for source, _ in new], **options)
        assert {each.hypotheses[0].match for each in found} == ({83} if options else {0})
        return sum(each.text == target for each, (_, target) in zip(found, new, strict=True))

    assert right() < 10 and right(memory=dict(remembered)) > 20


def test_term_pairs_follow_from_the_seed_and_the_epoch():
    def drawn(epoch):
        config = TrainingConfig(made_pairs=0.5, term_hints=True)
        [added] = curriculum_of(small_corpus(), config)[1].sources.values()
        pairs = added[-1].pairs_of(epoch)
        return pairs.source.ids.tolist()

    assert drawn(0) and drawn(0) == drawn(0) != drawn(1)


@pytest.mark.parametrize(
    ("term", "text", "count"),
    [
        ("новая папка", "в новой папке", 1),
        ("папка", "папке и папка", 2),
        ("папка", "папк", 0),
        ("папка", "папкость", 0),
        ("новая папка", "в новой большой папке", 0),
    ],
)
def test_a_term_may_take_only_the_endings_that_the_corpus_shows(term, text, count):
    stems = ["книг", "рук", "дорог", "ламп", "школ"]
    words = [stem + ending for stem in stems for ending in ("а", "е", "ая", "ой")]
    conventions = Conventions(language="ru", words=words, scripts=["CYRILLIC"], capitalises=True, stop=".")
    assert count_forms(term, text, conventions) == count
