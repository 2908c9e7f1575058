import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest
from commands import NMT, nmt
from corpora import prepare, refused, sentence_pairs, write

from nmt.corpus import summary
from nmt.corpus.demo import demo_pairs
from nmt.corpus.options import PrepareOptions

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_the_demo_needs_no_options():
    corpus = prepare("demo", out="data/prepared", src=None, tgt=None)
    assert summary.as_text(corpus).endswith("Next: nmt train --config luong_general.yaml")
    assert (corpus.text("valid"), corpus.text("test")) == (demo_pairs("valid"), demo_pairs("test"))
    assert (corpus.tokenizer.kind, corpus.tokenizer.joint, corpus.direction) == ("bpe", True, ("en", "de"))


def test_two_processes_write_the_same_bytes_without_torch():
    write("c", sentence_pairs())
    flags = ["--src", "de", "--tgt", "en", "--valid-size", 30, "--test-size", 0, "--tokenizer", "unigram"]
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    done = nmt("prepare", "c", *flags, "--threads", 4, "--out", "there", env=environment)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "sentencepiece" in imported and "torch" not in imported
    here = prepare("c", src="de", tgt="en", valid_size=30, test_size=0, tokenizer="unigram", threads=1)
    result = summary.as_json(here)
    assert result["read"] == sum(result["dropped"].values()) + sum(result["pairs"].values())
    assert (result["pairs"]["valid"], result["pairs"]["test"], result["target_language"]) == (30, 0, "en")
    assert Path("out/manifest.json").read_bytes() == Path("there/manifest.json").read_bytes()


@pytest.mark.parametrize(
    ("given", "languages"),
    [
        ({}, ("en", "de")),
        ({"src": "de"}, ("de", "en")),
        ({"tgt": "en"}, ("de", "en")),
        ({"tgt": "fr"}, ("en", "fr")),
    ],
)
def test_a_built_in_corpus_supplies_the_missing_language(given, languages):
    assert PrepareOptions(corpora=["multi30k"], **given).directions([]) == [languages]


def test_three_chinese_pairs_work_with_the_defaults(caplog):
    chinese = "请问，几点了？\n太好了！\n下雪了。\n"
    Path("c.zh-CN").write_text(chinese, "utf-8")
    Path("c.en").write_text("What time is it?\nGreat!\nIt is snowing.\n")
    out = "it's $HOME; here"
    text = summary.as_text(prepare("c", src="zh-CN", tgt="en", out=out))
    assert Path(out, "train.zh-CN").read_text("utf-8") == chinese
    assert "Too few pairs to hold out" in caplog.text and "！" in text
    assert shlex.split(text.splitlines()[-1])[-2:] == ["--data", out]


def test_nothing_left_is_an_error_with_the_reasons():
    with refused("2 empty"):
        prepare(write("c", [("One.", ""), ("", "Zwei.")]))
    assert sorted(path.name for path in Path().iterdir()) == ["c.de", "c.en"]


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_folder(tmp_path, number, code):
    corpus = write("c", sentence_pairs())
    command = [*NMT, "prepare", corpus, "--src", "en", "--tgt", "de", "--out", "made/out", "--repeat", "200"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert any("Learning" in line for line in process.stderr)
        assert any(Path("made").iterdir())
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == code
    assert not any(Path("made").iterdir())
