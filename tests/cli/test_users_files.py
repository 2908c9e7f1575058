"""nmt deletes only what it made, notices damage, and copes with other file systems."""

import errno
import json
import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from commands import nmt
from filelock import FileLock
from runs import CORPUS, STORED, assert_same_weights, in_fork, snapshot, train_here

from nmt import NmtError, Translator
from nmt.corpus import prepared
from nmt.errors import command_line
from nmt.files.atomic import atomic_file, atomic_folder

pytestmark = pytest.mark.usefixtures("in_tmp_path")
PREPARE = ("prepare", CORPUS / "valid", "--src", "en", "--tgt", "de", "--out", "out")
EXPORT = ("export", STORED / "run", "-o", "out")
QUICK = {"training.made_pairs": 0}
SAMPLING = QUICK | {"training.subword_sampling": 0.1, "training.batch_tokens": 4000, "training.max_steps": 3}


def plant(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(name)
    return lambda: all(Path(name).read_text() == name for name in names)


@pytest.mark.parametrize("command", [PREPARE, EXPORT], ids=["prepare", "export"])
def test_force_keeps_the_folder_and_all_that_is_the_users(command):
    Path("out/lost+found").mkdir(parents=True)
    inode = Path("out").stat().st_ino
    nmt(*command)
    are_kept = plant("out/notes.txt", "out/.git/HEAD", "out/run/run.json", "out/tokenizer/mine.txt")
    before = snapshot(Path("out"))
    assert "--force" in nmt(*command[:-1], "missing/../out", code=2).stderr
    nmt(*command, "--force")
    assert are_kept() and snapshot(Path("out")).keys() == before.keys()
    assert Path("out").stat().st_ino == inode  # a mount point cannot be renamed


def test_a_new_run_keeps_the_users_files():
    train_here(Path("run"), QUICK)
    are_kept = plant("run/notes.txt", "run/tensorboard/notes.txt", "run/checkpoints/step-00000008/notes.txt")
    train_here(Path("run"), QUICK, force=True)
    assert are_kept() and Translator.load("run").translate(["A dog."])


def test_a_users_file_in_the_way_stops_the_swap():
    are_kept = plant("out/marker", "out/b")
    with (
        pytest.raises(NmtError, match="not nmt's"),
        atomic_folder(Path("out"), "marker", lambda _: ["marker"]) as new,
    ):
        plant(str(new / "marker"), str(new / "b"))
    assert are_kept()


def test_a_killed_commands_leftovers_are_cleared_and_a_live_ones_are_not():
    start = "from nmt.files.atomic import *\nwith atomic_file(Path('a')): os._exit(0)"
    subprocess.run([sys.executable, "-c", start], check=True)
    assert len(list(Path().iterdir())) == 1
    with atomic_file(Path("a")) as outer:
        with atomic_file(Path("a")):
            pass
        outer.write(b"last")
    assert snapshot(Path()) == {Path("a"): b"last"} and len(list(Path().iterdir())) == 1


def test_an_edited_description_is_noticed():
    nmt(*EXPORT)
    description = json.loads(Path("out/model.json").read_text())
    description["facts"]["length_ratio"] /= 2
    Path("out/model.json").write_text(json.dumps(description))
    with pytest.raises(NmtError, match=r"model\.json is damaged"):
        Translator.load("out")


def test_a_tokenizer_with_the_same_pieces_and_other_settings_is_noticed():
    shutil.copytree(STORED / "export", "out")
    with Path("out/tokenizer/joint.model").open("ab") as model:
        model.write(b"\x1a\x02\x18\x00")  # protobuf: normalizer_spec { add_dummy_prefix: false }
    with pytest.raises(NmtError, match="tokenizer"):
        Translator.load("out")


def test_an_open_corpus_outlives_its_folder():
    corpus = prepared.PreparedCorpus.open(Path(shutil.copytree(CORPUS, "corpus")))
    before = corpus.encoded("train").source.ids.copy()
    shutil.rmtree("corpus")
    assert (corpus.encoded("train").source.ids == before).all()


def test_a_file_system_with_no_locks_no_folder_sync_and_a_virus_scanner(monkeypatch, caplog):
    train_here(Path("plain"), SAMPLING)
    fsync, replace, refusals = os.fsync, Path.replace, [PermissionError(), PermissionError()]

    def files_only(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EINVAL, "Invalid argument")
        fsync(descriptor)

    def scanned(old, new):
        if refusals:
            raise refusals.pop()
        return replace(old, new)

    def no_locks(*_, **__):
        raise NotImplementedError

    monkeypatch.setattr(os, "fsync", files_only)
    monkeypatch.setattr(Path, "replace", scanned)
    monkeypatch.setattr(FileLock, "acquire", no_locks)
    monkeypatch.setattr(prepared, "CAN_DELETE_MAPPED", False)
    train_here(Path("mocked"), SAMPLING)
    assert "cannot be locked" in caplog.text and not refusals
    assert_same_weights(Path("plain"), Path("mocked"))


def test_commands_are_quoted_for_windows(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        line = command_line(["nmt", r"data\zh-en", "my run"])
    assert line == r'nmt data\zh-en "my run"'


def test_a_name_cannot_command_the_terminal():
    assert r"\x1b[2J" in nmt("info", "a\x1b[2Jb", code=2).stderr


def test_a_translator_works_after_fork():
    script = f"""
import os, signal
from nmt import Translator
translator = Translator.load({str(STORED / "export")!r}, workers=2)
lines = [f"The dog sees {{n}} cats." for n in range(64)]
texts = [each.text for each in translator.translate(lines)]
if not os.fork():
    signal.alarm(60)
    os._exit(texts != [each.text for each in translator.translate(lines)])
raise SystemExit(os.wait()[1] != 0)
"""
    code, output = in_fork(exec, script, {})
    assert code == 0, output


def test_joined_references_and_a_blank_last_line_score_as_clean_ones():
    line = "Der alte Hund schläft im Garten.\n"
    Path("system.de").write_text(line * 2, "utf-8")
    Path("reference.de").write_text(("\ufeff" + line) * 2 + "\n", "utf-8")
    assert "100.0" in nmt("evaluate", "--hyp", "system.de", "--ref", "reference.de", "--tgt", "de").stdout
