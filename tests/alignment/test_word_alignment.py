import itertools
import json

import numpy as np
import pytest
import torch
from commands import nmt
from networks import ATTENDING, name_of, random_ids, tiny_network

from nmt.alignment import aligner as alignment
from nmt.alignment import links
from nmt.alignment import weights as forced
from nmt.alignment.aligner import Aligner, split_into_pieces
from nmt.alignment.links import choose_links, error_rate, merge_pieces, read_gold
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.model.attention import Global
from nmt.model.state import Attended
from nmt.tokenizer import BOS

SOURCES, TARGETS = random_ids((4, 9, 1), 1), random_ids((3, 2, 4), 2)


@torch.no_grad()
def slow_posterior(network, source, target):
    """The model's own step, once for each j, with the context swapped for h_j."""
    annotations, state = network.start(torch.tensor(source)[:, None], torch.tensor([len(source)]))
    attention, rows = network.decoder.attention, []
    for previous, piece in zip([BOS, *target], target, strict=False):
        arguments = (torch.tensor([previous]), state, annotations)
        step, likelihoods, window = network.step(*arguments), [], attention.window
        if network.config.attention.window == "hard":
            attention.window = Global(network.config)
        prior, attention.window = network.step(*arguments).attended.weights[0], window
        for h_j in annotations.vectors[0]:
            swapped = Attended(h_j[None], prior[None], None)
            with attention.register_forward_hook(lambda *_, result=swapped: result):
                likelihoods.append(
                    network.output.log_probs(network.step(*arguments).features)[0, piece].exp()
                )
        joint = prior * torch.stack(likelihoods)
        rows.append((joint / joint.sum()).nan_to_num(0))
        state = step.state
    return torch.stack(rows).numpy()


@pytest.mark.parametrize("combination", ATTENDING, ids=name_of)
def test_the_batched_posterior_is_its_definition(combination, monkeypatch):
    monkeypatch.setattr(forced, "_LOGITS_AT_ONCE", 70)
    network = tiny_network(*combination, layers=2)
    results = forced.attention_along(network, SOURCES, TARGETS, "posterior")
    for source, target, result in zip(SOURCES, TARGETS, results, strict=True):
        np.testing.assert_allclose(result.weights, slow_posterior(network, source, target), atol=1e-9)


def test_a_long_source_has_only_its_best_candidates_weighed(monkeypatch):
    network = tiny_network()
    whole, prior = (
        forced.attention_along(network, SOURCES, TARGETS, name)[1].weights
        for name in ("posterior", "attention")
    )
    monkeypatch.setattr(forced, "CANDIDATES", 3)
    expected = whole * (prior >= np.sort(prior)[:, [-3]])
    found = forced.attention_along(network, SOURCES, TARGETS, "posterior")[1].weights
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True))


def test_the_two_offsets_are_one_step_apart():
    network = tiny_network(window="local_p")
    now, later = (
        forced.attention_along(network, SOURCES, TARGETS, name)[0] for name in ("attention", "attention-next")
    )
    assert now.weights.shape == later.weights.shape == (3, 4)
    np.testing.assert_array_equal(now.weights[1:], later.weights[:-1])
    np.testing.assert_array_equal(now.positions[1:], later.positions[:-1])


def test_source_pieces_add_up_and_target_pieces_average():
    weights = np.array([[0.3, 0.3, 0.4], [0.1, 0.1, 0.8], [1.0, 0.0, 0.0]])
    np.testing.assert_allclose(merge_pieces(weights, [0, 0, 1], [0, 0, 1], (2, 2)), [[0.4, 0.6], [1, 0]])


@pytest.mark.parametrize(
    ("options", "links"),
    [
        ({"symmetrize": "mutual"}, [(0, 0), (1, 1)]),
        ({"symmetrize": "mutual", "threshold": 0.7}, [(0, 0)]),
        ({"symmetrize": "intersect"}, [(0, 0)]),
        ({"symmetrize": "union"}, [(0, 0), (0, 1), (1, 1), (1, 2)]),
        ({"symmetrize": "grow"}, [(0, 0), (1, 1), (1, 2)]),
    ],
)
def test_symmetrising(options, links):
    forward = np.array([[0.9, 0.1], [0.55, 0.45], [0.2, 0.8]])
    backward = np.array([[0.9, 0.0], [0.1, 0.8], [0.0, 0.2]])
    assert choose_links(forward, backward, **options) == links


def test_words_keep_the_numbers_they_have_as_written(stored_model):
    vocabulary = stored_model.tokenizer.source
    pieces = split_into_pieces("  The\t\u200b 狗\u00a0cafe\u0301 ▁x.", vocabulary)
    spelled = {
        word: vocabulary.decode([piece for piece, own in zip(*pieces[:2], strict=True) if own == word])
        for word in pieces.words
    }
    assert spelled == {0: "The", 2: "狗", 3: "café", 4: "▁x."}


def test_empty_and_very_long_pairs_keep_their_place(stored_model, random_model, monkeypatch, caplog):
    monkeypatch.setattr(alignment, "MAX_PIECES", 20)
    monkeypatch.setattr(alignment, "_BLOCK_PAIRS", 2)
    texts = [("", ""), ("a dog", "\u200b"), ("a " * 500, "ein " * 700), ("dog", "Hund"), (" ", "Hund")]
    pairs = [Pair(*text, "corpus", line) for line, text in enumerate(texts, 1)]
    for reverse in (None, random_model(languages=("deu", "en"))):
        aligned = list(Aligner(stored_model, reverse).align(pairs))
        assert [pair for pair, _ in aligned] == pairs
        assert [bool(links) for _, links in aligned] == [False, False, True, True, False]
    assert "corpus, line 3: only the first 20 pieces" in caplog.text


def test_models_that_cannot_align_are_refused(stored_model, random_model):
    with pytest.raises(NmtError, match="no attention"):
        Aligner(random_model("luong", "none"))
    refusal = nmt("align", stored_model.folder, "unread", "--reverse", stored_model.folder, code=2)
    assert "en → de, not de → en" in refusal.stderr


def test_error_rate_by_hand(tmp_path):
    (tmp_path / "gold").write_text("0-0 1-1 2p2 2?1\n0-1\n")
    gold = read_gold(tmp_path / "gold", [Pair("a b c", "d e f", "", 1)] * 2)
    found = error_rate([[(0, 0), (2, 2), (1, 0)], [(0, 1)]], gold)
    assert found == pytest.approx({"aer": 1 - (2 + 3) / (4 + 3), "precision": 3 / 4, "recall": 2 / 3})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1-1 2-2", "line 1: 2-2 is outside"),
        ("0:0", "not a link"),
        ("0-0\n0-0", "2 lines"),
        ("0p0", "no sure"),
    ],
)
def test_faulty_gold_is_refused(tmp_path, text, message):
    (tmp_path / "gold").write_text(text)
    with pytest.raises(NmtError, match=message):
        read_gold(tmp_path / "gold", [Pair("a b", "c d", "", 1)])


def test_the_commands_links_are_perfect_against_themselves(tmp_path, stored_run):
    (tmp_path / "c.en").write_text("The dog sleeps.\n\nA cat\n")
    (tmp_path / "c.de").write_text("Der Hund schläft.\nnichts\nEine kleine Katze\n", "utf-8")
    printed = nmt("align", stored_run, tmp_path / "c").stdout
    targets = [sorted(link.split("-")[1] for link in line.split()) for line in printed.splitlines()]
    assert targets == [["0", "1", "2"], [], ["0", "1", "2"]]
    (tmp_path / "gold").write_text(printed)
    scored = nmt("align", stored_run, tmp_path / "c", "--gold", tmp_path / "gold", "--json").stdout
    assert json.loads(scored) == {"aer": 0, "precision": 1, "recall": 1}


def test_path_weights_are_those_of_all_paths_added_up():
    weights, expected = np.random.default_rng(0).random((4, 3)), np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        jumps = np.diff([-1, *path, 3])
        chance = (
            np.prod(links.JUMP_DECAY ** np.abs(jumps - 1) + links.ANY_JUMP) * weights[range(4), path].prod()
        )
        expected[range(4), path] += chance
    np.testing.assert_allclose(
        links.along_a_path(weights), expected / expected.sum(axis=1, keepdims=True), 1e-6
    )


def test_neighbours_settle_a_repeated_word_and_clear_evidence_still_reorders():
    the_cat_the_dog = np.array([[0.4, 0, 0.6, 0], [0, 1, 0, 0], [0.6, 0, 0.4, 0], [0, 0, 0, 1]])
    assert choose_links(the_cat_the_dog, the_cat_the_dog) == [(0, 0), (1, 1), (2, 2), (3, 3)]
    assert choose_links(np.eye(3)[::-1], np.eye(3)[::-1]) == [(0, 2), (1, 1), (2, 0)]
