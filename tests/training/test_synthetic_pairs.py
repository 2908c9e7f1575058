from itertools import islice

from corpora import prepare, write
from runs import CORPUS, curriculum_of, small_corpus

from nmt.config import load_config
from nmt.corpus.demo import demo_pairs
from nmt.tokenizer.sequences import Sequences
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.training.augment.word_links import align


def sources_of(data):
    """The corpus's one direction, its synthetic pairs, its term hints and their epochs."""
    config = load_config("luong_general", ["training.made_pairs=1", "training.term_hints=true"])
    _, epochs = curriculum_of(data, config.training)
    [(own, added)] = epochs.sources.items()
    return own, *added, epochs


def test_words_are_linked_across_the_diagonal():
    pairs = [([colour, thing], [thing, colour]) for colour in range(3) for thing in range(3, 6)] * 3
    links = align(*(Sequences.from_lists(list(side)) for side in zip(*pairs, strict=True)))
    assert all(linked.tolist() == [[False, True], [True, False]] for linked in links.linked)
    assert links.sure.all() and links.partner.tolist() == [word for source, _ in pairs for word in source]


def test_synthetic_pairs_are_true_translations():
    own, made, *_ = sources_of(CORPUS)
    synthetic, decode = made.pairs_of(0), own.corpus.tokenizer.source.decode
    pairs = [(decode(synthetic.source[i]), decode(synthetic.target[i])) for i in range(len(synthetic))]
    symbols = [[sorted(c for c in side if c in SYMBOLS) for side in pair] for pair in pairs]
    assert all(source == target == sorted(set(source)) for source, target in symbols)
    assert 0.55 < sum(bool(source) for source, _ in symbols) / len(pairs) < 0.75
    known = {
        "dog": "Hund",
        "car": "Auto",
        "book": "Buch",
        "cat": "Katze",
        "horse": "Pferd",
        "letter": "Brief",
    }
    labels = [(known[source], target) for source, target in pairs if source in known]
    assert labels and all(target.endswith(noun) for noun, target in labels)


def test_an_epoch_has_the_corpus_and_synthetic_pairs_of_its_own():
    own, made, terms, epochs = sources_of(small_corpus())
    first, second, again = (made.pairs_of(epoch).target.ids.tolist() for epoch in (0, 1, 0))
    assert first == again != second
    sets = [each.pairs_of(1) for each in (own, made, terms)]
    assert all(sets) and sorted(epochs.epoch(1).plan.pairs) == list(range(sum(map(len, sets))))


def test_a_corpuss_own_placeholders_become_symbols(in_tmp_path):
    corpus = prepare(
        write("c", [(f"{en} {{0}}", f"{{0}} {de}") for en, de, *_ in islice(demo_pairs("train"), 200)])
    )
    synthetic = sources_of(corpus.folder)[1].pairs_of(0)
    pairs = [
        [corpus.tokenizer.source.decode(side[i]) for side in (synthetic.source, synthetic.target)]
        for i in range(len(synthetic))
    ]
    swapped = [(source[-1], target[0]) for source, target in pairs if set(source) & set(SYMBOLS)]
    assert len(swapped) > 100 and all(source == target in SYMBOLS for source, target in swapped)
