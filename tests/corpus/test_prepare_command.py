import json
import os
import shlex
import signal
import subprocess

import pytest
from commands import NMT, nmt

from nmt.corpus.demo import demo_pairs
from nmt.corpus.prepared import PreparedCorpus


def test_the_demo_needs_no_flags_and_no_torch(tmp_path):
    done = nmt("prepare", "demo", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "sentencepiece" in imported and "torch" not in imported
    assert done.stdout.endswith("Next: nmt train --config luong_general.yaml\n")
    corpus = PreparedCorpus.open(tmp_path / "data/prepared")
    assert (corpus.text("valid"), corpus.text("test")) == (demo_pairs("valid"), demo_pairs("test"))
    assert (corpus.tokenizer.kind, corpus.tokenizer.joint, corpus.direction) == ("bpe", True, ("en", "de"))


def test_two_processes_write_the_same_bytes(tmp_path):
    flags = ["demo", "--src", "de", "--valid-size", 30, "--test-size", 0, "--tokenizer", "unigram", "--json"]
    for threads in (1, 4):
        done = nmt("prepare", *flags, "--threads", threads, "--out", threads, cwd=tmp_path)
    result = json.loads(done.stdout)
    assert result["read"] == sum(result["dropped"].values()) + sum(result["pairs"].values())
    assert (result["pairs"]["valid"], result["pairs"]["test"], result["target_language"]) == (30, 0, "en")
    assert (tmp_path / "1/manifest.json").read_bytes() == (tmp_path / "4/manifest.json").read_bytes()


def test_three_chinese_pairs_work_with_the_defaults(tmp_path):
    chinese = "请问，几点了？\n太好了！\n下雪了。\n"
    (tmp_path / "c.zh-CN").write_text(chinese, "utf-8")
    (tmp_path / "c.en").write_text("What time is it?\nGreat!\nIt is snowing.\n")
    out = "it's $HOME; here"
    done = nmt("prepare", "c", "--src", "zh-CN", "--tgt", "en", "--out", out, cwd=tmp_path)
    assert (tmp_path / out / "train.zh-CN").read_text("utf-8") == chinese
    assert "Too few pairs to hold out" in done.stderr and "！" in done.stdout
    assert shlex.split(done.stdout.splitlines()[-1])[-2:] == ["--data", out]


def test_nothing_left_exits_2_with_the_reasons(tmp_path):
    (tmp_path / "c.en").write_text("One.\n\n")
    (tmp_path / "c.de").write_text("\nZwei.\n")
    done = nmt("prepare", "c", "--src", "en", "--tgt", "de", "--out", "out", cwd=tmp_path, code=2)
    assert "2 empty" in done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["c.de", "c.en"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_folder(tmp_path, number, code):
    command = [*NMT, "prepare", "demo", "--out", "out", "--repeat", "100"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    ) as process:
        assert any("Learning" in line for line in process.stderr)
        assert any(tmp_path.iterdir())
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == code
    assert not any(tmp_path.iterdir())
