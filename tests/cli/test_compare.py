"""compare, the commands that describe things, and the Python functions, through real processes."""

import csv
import json
from statistics import stdev

import pytest
import yaml
from commands import nmt
from runs import CORPUS, STORED, TINY, arguments, assert_same_weights, metrics, overrides, snapshot

import nmt as api
from nmt.config import load_config
from nmt.evaluation.tables import as_table
from nmt.experiment import plan


def test_compare_resumes_scores_every_seed_and_outlives_a_failed_run(tmp_path):
    (tmp_path / "bad.yaml").write_text("extends: base\ntraining: {max_length: 1}\n")
    settings = TINY | {"validation.tokenize": "char"}
    shared = {"data": CORPUS, "out": tmp_path, "set": settings, "split": "valid", "beam": 1}
    [system] = api.compare("no_attention", seeds=2, **shared).systems
    scored = api.evaluate(system.runs, split="valid", beam=1, tokenize="char", ter=False)
    assert system.seeds == [each.bleu for each in scored.systems] and system.seeds[0] != system.seeds[1]
    assert (system.bleu, system.spread) == pytest.approx((sum(system.seeds) / 2, stdev(system.seeds)))

    finished = snapshot(tmp_path / "no_attention")
    flags = ["--data", CORPUS, "--out", tmp_path, "--split", "valid", "--beam", 1, "--format", "csv"]
    flags += [f"--set={each}" for each in overrides(settings)]
    done = nmt("compare", "no_attention", tmp_path / "bad.yaml", "bahdanau", *flags, code=2)
    first, failed, last = csv.DictReader(done.stdout.splitlines())
    assert (first["BLEU"], first["p"], failed["seeds"]) == (f"{system.seeds[0]:.2f}", "", "failed")
    assert 0 < float(last["p"]) <= 1 and "training.max_length" in done.stderr
    assert snapshot(tmp_path / "no_attention") == finished
    assert "Bahdanau · concat" in (tmp_path / "report.html").read_text("utf-8")
    assert "other settings" in nmt("compare", "bahdanau", *flags, "--set=model.layers=2", code=2).stderr


def test_every_combination_is_a_system_and_mistakes_show_first(tmp_path):
    systems = plan(["luong_dot.yaml", "bahdanau"], [], ["model.dropout=0.1,0.3"], 2, tmp_path)
    assert [system.name for system in systems] == [
        f"{name}+dropout={rate}" for name in ("luong_dot", "bahdanau") for rate in (0.1, 0.3)
    ]
    last = load_config(*systems[-1].runs[-1][1:])
    assert (last.model.decoder, last.model.dropout, last.training.seed) == ("bahdanau", 0.3, 2)
    for configs, vary, message in (
        (["bahdanau", "bahdanau_paper"], [], "budgets differ"),
        (["bahdanau", "bahdanau.yaml"], [], "same name"),
        (["bahdanau"], ["model.dropout=0.1,2"], "model.dropout"),
    ):
        with pytest.raises(api.NmtError, match=message):
            plan(configs, [], vary, 1, tmp_path)


def test_a_name_stays_text_in_every_table():
    rows = [["system", "BLEU"], ["=a_b|<i>%", "1"]]
    assert as_table(rows, "csv").splitlines()[1] == " =a_b|<i>%,1"
    assert as_table(rows, "markdown").splitlines()[2] == r"| =a\_b\|\<i\>% | 1 |"
    assert as_table(rows, "latex").splitlines()[3] == r"=a\_b$|$$<$i$>$\% & 1 \\"


def test_the_functions_do_what_the_commands_do(tmp_path):
    assert {"prepare", "train", "evaluate", "compare", "Translator"} <= set(dir(api))
    result = api.train("luong_general", data=CORPUS, out=tmp_path / "a", set=TINY, device="cpu")
    nmt(*arguments(tmp_path / "b"))
    assert_same_weights(tmp_path / "a", tmp_path / "b")
    assert (result.step, result.valid_bleu) == (8, metrics(tmp_path / "b")[-1]["valid_bleu"])
    for flags, message in (
        ({"out": tmp_path / "a", "data": CORPUS}, "already holds a run"),
        ({"epoch": 3}, "--epoch"),
    ):
        with pytest.raises(api.NmtError, match=message):
            api.train("luong_general", **flags)


def test_train_only_pairs_are_never_held_out(tmp_path):
    for name, count in (("real", 10), ("made", 200)):
        (tmp_path / f"{name}.tsv").write_text(
            "".join(f"{name} {n} here\t{name} {n} hier\n" for n in range(count))
        )
    result = api.prepare(
        tmp_path / "real.tsv",
        train_only=[tmp_path / "made.tsv"],
        repeat=[2, 1],
        src="en",
        tgt="de",
        valid_size=3,
        test_size=3,
        out=tmp_path / "out",
    )
    assert result.pairs == {"train": 208, "valid": 3, "test": 3}
    assert "made" not in (tmp_path / "out/valid.en").read_text() + (tmp_path / "out/test.en").read_text()


def test_a_dry_run_counts_what_the_real_one_does_and_writes_nothing(tmp_path):
    settings = {
        "training.max_steps": None,
        "training.epochs": 1,
        "training.batch_tokens": 2000,
        "training.accumulate": 2,
    }
    estimate = json.loads(nmt(*arguments(tmp_path / "run", settings, "--dry-run", "--json")).stdout)
    assert not (tmp_path / "run").exists()
    assert " left\n" in nmt(*arguments(tmp_path / "run", settings)).stderr
    facts = yaml.safe_load(nmt("info", tmp_path / "run").stdout)
    assert (facts["format"], facts["weights"], facts["step"]) == (
        "nmt run",
        estimate["weights"],
        estimate["steps"],
    )


def test_configs_and_stored_folders_describe_themselves():
    assert "luong_aoa               Attention over attention" in nmt("configs").stdout
    assert yaml.safe_load(nmt("configs", "bahdanau").stdout) == load_config("bahdanau").model_dump()
    for name, kind in (("corpus", "nmt prepared corpus"), ("export", "nmt export")):
        facts = json.loads(nmt("info", STORED / name, "--json").stdout)
        assert (facts["format"], facts["target_language"], facts["pairs"]["train"]) == (kind, "de", 2000)
