from itertools import islice

from corpora import prepare, write
from runs import CORPUS, small_corpus

from nmt.config import load_config
from nmt.corpus.demo import demo_pairs
from nmt.corpus.prepared import PreparedCorpus
from nmt.tokenizer.sequences import Sequences
from nmt.tokenizer.vocabulary import SYMBOLS
from nmt.training.data import TrainingData
from nmt.training.word_links import align


def data_of(corpus):
    return TrainingData(corpus, load_config("luong_general", ["training.made_pairs=1"]).training)


def test_words_are_linked_across_the_diagonal():
    pairs = [([colour, thing], [thing, colour]) for colour in range(3) for thing in range(3, 6)] * 3
    links = align(*(Sequences.from_lists(list(side)) for side in zip(*pairs, strict=True)))
    assert all(linked.tolist() == [[False, True], [True, False]] for linked in links.linked)
    assert links.sure.all() and links.partner.tolist() == [word for source, _ in pairs for word in source]


def test_synthetic_pairs_are_true_translations():
    data = data_of(PreparedCorpus.open(CORPUS))
    synthetic, decode = data.offered[0].synthetic_pairs(0), data.corpus.tokenizer.source.decode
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
    data = data_of(PreparedCorpus.open(small_corpus()))
    first, second, again = (data.offered[0].synthetic_pairs(epoch).target.ids.tolist() for epoch in (0, 1, 0))
    assert first == again != second
    (own,) = data.offered
    parts = [own.pairs, own.synthetic_pairs(1), *own.hinted_pairs(1)]
    assert sorted(data.epoch(1).plan.pairs) == list(range(sum(map(len, parts))))


def test_a_corpuss_own_placeholders_become_symbols(in_tmp_path):
    corpus = prepare(
        write("c", [(f"{en} {{0}}", f"{{0}} {de}") for en, de, *_ in islice(demo_pairs("train"), 200)])
    )
    synthetic = data_of(corpus).offered[0].synthetic_pairs(0)
    pairs = [
        [corpus.tokenizer.source.decode(side[i]) for side in (synthetic.source, synthetic.target)]
        for i in range(len(synthetic))
    ]
    swapped = [(source[-1], target[0]) for source, target in pairs if set(source) & set(SYMBOLS)]
    assert len(swapped) > 100 and all(source == target in SYMBOLS for source, target in swapped)
