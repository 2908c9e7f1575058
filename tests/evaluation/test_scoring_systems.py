import gzip
import json
import os
import random
import re
import subprocess
import sys
import unicodedata
from importlib.util import find_spec
from pathlib import Path

import pytest
from commands import nmt
from corpora import sentence_pairs, word_for_word
from hypothesis import given
from hypothesis import strategies as st
from runs import translator_of
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from nmt.errors import NmtError
from nmt.evaluation.comparison import compare, length_buckets
from nmt.evaluation.held_out import TestChoice, gather_test_set
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.systems import TestSet, Text, short_names, warn_of_doubtful_text

WORDS = ["der", "Hund", "läuft", "über", "die", "Straße,", "und", "eine", "Katze", "schläft", "im", "Garten"]
_draw = random.Random(0)
REFERENCE = [" ".join(_draw.choices(WORDS, k=3 + line % 9)) + "." for line in range(60)]


def spoiled(share, seed):
    draw = random.Random(seed)
    return [" ".join("x" if draw.random() < share else word for word in line.split()) for line in REFERENCE]


def against(*references, source=None):
    return TestSet(source and Text("source", source), [Text("ref", lines) for lines in references])


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def test_files_score_as_the_sacrebleu_command_scores_them_and_need_no_torch(tmp_path):
    hyp = write(tmp_path / "hyp", ["", *(f"{line} " for line in spoiled(0.2, 1)[1:])])
    refs = [write(tmp_path / "a", REFERENCE), write(tmp_path / "b", spoiled(0.1, 2))]
    windows = tmp_path / "a.gz"
    windows.write_bytes(gzip.compress("\r\n".join(REFERENCE).encode("utf-16")))
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = nmt("evaluate", "--hyp", hyp, "--ref", windows, "--ref", refs[1], "--tgt", "de", "--json", env=env)
    assert "sacrebleu" in done.stderr and " torch" not in done.stderr

    command = [sys.executable, "-m", "sacrebleu", *refs, "-i", hyp, "-m", "bleu", "chrf", "ter", "-w", "8"]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = json.loads(done.stdout)
    for metric, expected in zip(("bleu", "chrf", "ter"), theirs, strict=True):
        assert ours["systems"][0][metric] == pytest.approx(expected["score"], abs=1e-7)
        assert ours["signatures"][metric] == expected["signature"]


def test_unequal_line_counts_name_both_files_and_counts(tmp_path):
    hyp, ref = write(tmp_path / "short.de", REFERENCE[:-1]), write(tmp_path / "ref.de", REFERENCE)
    done = nmt("evaluate", "--hyp", hyp, "--ref", ref, "--tgt", "de", code=2)
    assert f"{hyp} has 59 lines and {ref} has 60" in done.stderr


def test_a_model_scores_as_its_own_output_does(tmp_path, stored_model, write_run):
    from nmt.corpus.demo import demo_pairs

    pairs = demo_pairs("test")[:12]
    run = write_run(tmp_path / "run", stored_model, pairs)
    translations = translator_of(stored_model).translate(
        [source for source, _ in pairs], beam=2, max_length=6
    )
    hyp = write(tmp_path / "hyp", [translation.text for translation in translations])
    table = nmt("evaluate", run, "--hyp", hyp, "--beam", 2, "--max-length", 6).stdout.splitlines()
    assert table[0].split() == ["system", "BLEU", "chrF", "chrF++", "TER"]
    assert table[1].split()[1:4] == table[2].split()[1:4] and table[2].count("(p = 1.000)") == 4


def test_models_must_share_their_languages_and_sentences(tmp_path, stored_model, random_model, write_run):
    first = write_run(tmp_path / "first", stored_model, [("a", "b")])
    faults = {
        "different sentences": write_run(tmp_path / "other", stored_model, [("a", "c")]),
        "de → en, not en → de": write_run(
            tmp_path / "back", random_model(languages=("de", "en")), [("a", "b")]
        ),
    }
    for message, second in faults.items():
        with pytest.raises(NmtError, match=message):
            gather_test_set([first, second], TestChoice(), against(), None, None)
    test, language = gather_test_set([first], TestChoice(), against(["z"]), None, None)
    assert (test.reference_lines, language) == ([["b"], ["z"]], "de")


def test_intervals_and_p_values_are_sacrebleus():
    systems = [(f"system {share}", spoiled(share, 1)) for share in (0.2, 0.205, 0.5)]
    metrics = {"b": BLEU(), "c": CHRF(), "p": CHRF(word_order=2), "t": TER()}
    _, theirs = PairedTest(systems, metrics, [REFERENCE], "bs")()
    ours = compare([Text(*system) for system in systems], against(REFERENCE), Scorer("de"))
    for metric, name in {"bleu": "BLEU", "chrf": "chrF2", "chrf++": "chrF2++", "ter": "TER"}.items():
        for system, expected in zip(ours.systems, theirs[name], strict=True):
            score = system.scores[metric]
            assert (score.value, score.margin) == pytest.approx((expected.score, expected.ci), abs=1e-3)
            assert score.p_value == pytest.approx(expected.p_value, abs=0.002)
    assert [system.scores["bleu"].significant for system in ours.systems] == [False, False, True]


def test_bleu_by_length_is_the_bleu_of_those_sentences():
    source, output = ["w " * (3 if line % 2 else 12) for line in range(60)], spoiled(0.2, 1)
    result = compare([Text("hyp", output)], against(REFERENCE, source=source), Scorer("de"), ter=False)
    expected = [BLEU().corpus_score(output[first::2], [REFERENCE[first::2]]).score for first in (1, 0)]
    assert [bucket.label for bucket in result.buckets] == ["3-5", "6-12"]
    assert result.systems[0].bleu_by_length == pytest.approx(expected)


@given(st.lists(st.integers(0, 150), min_size=1, max_size=30))
def test_each_sentence_is_in_one_bucket(lengths):
    buckets = length_buckets(lengths * 7)
    assert sorted(i for bucket in buckets for i in bucket.members) == list(range(7 * len(lengths)))
    assert len(buckets) == 1 or min(len(bucket.members) for bucket in buckets) >= min(20, len(lengths))


@pytest.mark.parametrize("code", ["zh", "zh-CN", "zh_TW", "cmn"])
def test_every_spelling_of_chinese_is_scored_by_characters(code):
    scorer, hyp, ref = Scorer(code), ["我今天想喝一杯茶。"], [["我今天想喝一杯水。"]]
    assert scorer.bleu(hyp, ref) == BLEU(tokenize="zh").corpus_score(hyp, ref).score > 50
    assert scorer.score("ter", scorer.statistics("ter", hyp, ref)) == pytest.approx(100 / 9)
    assert "tok:zh" in scorer.signatures()["bleu"]


@pytest.mark.parametrize(("code", "extra", "module"), [("jpn", "ja", "MeCab"), ("ko-KR", "ko", "mecab_ko")])
def test_a_missing_extra_shows_at_once_with_a_way_on(code, extra, module):
    if find_spec(module):
        pytest.skip("the extra is installed")
    with pytest.raises(NmtError, match=rf"sacrebleu\[{extra}\].*tokenize=char"):
        Scorer(code)
    assert Scorer(code, "char").bleu(["あいうえお"], [["あいうえお"]]) == pytest.approx(100)


def test_lowercase_ignores_case():
    scorer, shouted = Scorer("de", lowercase=True), ["DER HUND LÄUFT IM GARTEN"]
    assert scorer.bleu(shouted, [[shouted[0].lower()]]) == pytest.approx(100)
    assert scorer.score("chrf", scorer.statistics("chrf", shouted, [[shouted[0].lower()]])) == pytest.approx(
        100
    )


@pytest.mark.parametrize("references", [[["a b"]], [["a b"], ["c d"]], ["ab", "cd"], []])
def test_references_that_do_not_line_up_are_refused(references):
    with pytest.raises(NmtError):
        Scorer("de").bleu(["a b", "c d"], references)


@pytest.mark.parametrize(
    ("output", "reference", "warning"),
    [
        ("Ein Hund läuft.", "Ein Hund läuft.", None),
        ("Ein Hund läuft .", "Ein Hund läuft.", "tokenised"),
        ("▁Ein ▁Hu nd", "Ein Hund", "pieces"),
        ("Ein Hu@@ nd", "Ein Hund", "pieces"),
        (unicodedata.normalize("NFD", "läuft"), "läuft", "NFD"),
        ("狗在跑。", "狗在跑。", "without spaces"),
    ],
)
def test_doubtful_text_gets_a_warning(output, reference, warning, caplog):
    warn_of_doubtful_text([Text("hyp", [output])], against([reference]), "13a")
    assert [warning in message for message in caplog.messages] == ([True] if warning else [])


def test_a_blank_reference_counts_as_none(tmp_path):
    short = [" ".join(line.split()[:4] if len(line.split()) > 8 else line.split()) for line in REFERENCE]
    first = ["--hyp", write(tmp_path / "hyp", short), "--ref", write(tmp_path / "ref", ["", *REFERENCE[1:]])]
    second = ["--ref", write(tmp_path / "second", ["", REFERENCE[1], *[" "] * 58])]
    one, two = (
        json.loads(nmt("evaluate", *first, *more, "--tgt", "de", "--json").stdout)["systems"][0]
        for more in ([], second)
    )
    assert one["bleu"] < 80
    assert all(one[metric] == two[metric] for metric in ("bleu", "chrf", "chrf++", "ter"))


@pytest.mark.parametrize(
    ("odd_lines", "has_source", "warning"),
    [
        ([en for en, _ in sentence_pairs()[:30]], True, "30 of the 200 lines of .* are copies of the source"),
        ([en for en, _ in sentence_pairs()[:200]], False, r"(19\d|200) of the 200 .* in another language"),
        (word_for_word("ru", range(30)), True, "30 of the 200 .* in another language .* line 1"),
        ([de for _, de in sentence_pairs()[200:400]], True, None),
        (["Der Mann der Mann der Mann der Mann."] * 200, True, None),
    ],
)
def test_an_untranslated_output_gets_a_warning(odd_lines, has_source, warning, tmp_path):
    sources, references = zip(*sentence_pairs()[:200], strict=True)
    output = [*odd_lines, *references[len(odd_lines) :]]
    files = ["--hyp", write(tmp_path / "hyp", output), "--ref", write(tmp_path / "ref", references)]
    if has_source:
        files += ["--source", write(tmp_path / "source", sources)]
    warnings = re.findall("warning: (.*)", nmt("evaluate", *files, "--tgt", "de", "--no-ter").stderr)
    assert len(warnings) == bool(warning) and all(re.match(warning, each) for each in warnings)


def test_names_are_as_short_as_tells_them_apart():
    paths = ["runs/a", "runs/x/best", "runs/y/best", "runs/a"]
    assert short_names([Path(path) for path in paths]) == ["a", "x/best", "y/best", "a"]
