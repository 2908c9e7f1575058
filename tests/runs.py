"""Tiny training runs, in this process or in one of their own."""

import json
import multiprocessing
import os
import re
import shutil
import sys
import time
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory

import commands  # noqa: F401 (it says what forks have imported)
import torch
from corpora import prepare, write

from nmt.backends.weights import network_of, weights_of
from nmt.config import load_config
from nmt.config.loading import automatic_keys
from nmt.corpus.prepared import PreparedCorpus
from nmt.store import RunIndex, checkpoint_folder, load_folder
from nmt.training.curriculum import Curriculum
from nmt.training.job import Job
from nmt.training.run import train
from nmt.training.run_folder import ModelPairs
from nmt.translation.translator import Translator

STORED = Path(__file__).parent / "stored" / "v1"
CORPUS = STORED / "corpus"
TINY = {
    "model.hidden_size": 8,
    "model.embedding_size": 8,
    "training.batch_tokens": 200,
    "training.max_steps": 8,
    "training.sampled_softmax": 50,
    "training.log_every": 2,
    "validation.max_sentences": 4,
    "schedule.warmup_steps": 2,
}


def overrides(settings):
    merged = {key: value for key, value in (TINY | (settings or {})).items() if value is not None}
    return [f"{key}={value}" for key, value in merged.items()]


def train_here(out, settings=None, config="luong_general", data=CORPUS, **options):
    sets = overrides(settings)
    options["automatic"] = automatic_keys(config, sets)
    return train(Job(load_config(config, sets), data, out, device="cpu", overrides=sets, **options))


def arguments(out, settings=None, *flags, config="luong_general", data=CORPUS):
    sets = [part for override in overrides(settings) for part in ("--set", override)]
    places = ["--data", str(data), "--out", str(out), "--device", "cpu"]
    return ["train", "--config", config, *places, *sets, *flags]


@cache
def _scratch():
    return TemporaryDirectory()


@cache
def small_corpus():
    """The stored corpus's 85 shortest pairs, with its tokenizer. Setting a run up on all of it takes a second."""
    folder = Path(_scratch().name)
    sides = ((CORPUS / f"train.{language}").read_text("utf-8").splitlines() for language in ("en", "de"))
    pairs = sorted(zip(*sides, strict=True), key=lambda pair: len(pair[0]))
    train, valid = write(str(folder / "train"), pairs[:85]), write(str(folder / "valid"), pairs[85:95])
    test = write(str(folder / "test"), pairs[95:100])
    return prepare(train, out=folder / "small", valid=valid, test=test, tokenizer_from=CORPUS).folder


def curriculum_of(data, config, ahead=False):
    """And the epochs of its first phase."""
    curriculum = Curriculum(PreparedCorpus.open(data), config, ModelPairs(), ahead)
    return curriculum, curriculum.epochs(curriculum.phases[0])


def train_small(out, settings=None, config="luong_general", **options):
    return train_here(out, settings, config, small_corpus(), **options)


def small_arguments(out, settings=None, *flags):
    return arguments(out, settings, *flags, data=small_corpus())


def finished_run(out):
    """A copy of what `train_small(out)` makes."""
    run = Path(_scratch().name, "run")
    if not run.exists():
        train_small(run)
    return shutil.copytree(run, out, dirs_exist_ok=True)


def in_fork(function, *args):
    """Call a function in a process of its own, and give its exit code and all that it printed."""
    with NamedTemporaryFile("r", encoding="utf-8") as output:
        forks = multiprocessing.get_context("forkserver")
        process = forks.Process(target=_call, args=(function, args, dict(os.environ), output.name))
        process.start()
        process.join()
        return process.exitcode, output.read()


def nmt_after(setup, words):
    """Run a command in a process that has first run some Python."""
    program = f"{setup}\nimport sys; from nmt.cli import main; sys.argv = {['nmt', *words]!r}; main()"
    return in_fork(exec, program, {})


def _call(function, args, environment, output):
    os.environ.clear()
    os.environ.update(environment)
    for stream in (1, 2):
        os.dup2(os.open(output, os.O_WRONLY | os.O_APPEND), stream)
    sys.exit(function(*args))


def wait_for_step(process, run, step):
    deadline = time.monotonic() + 120
    while not any(line["step"] >= step for line in metrics(run)):
        assert process.poll() is None, process.stderr
        assert time.monotonic() < deadline
        time.sleep(0.01)


def metrics(run):
    path = run / "metrics.jsonl"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def untimed_metrics(run):
    return [
        {key: value for key, value in line.items() if not re.search("second|memory", key)}
        for line in metrics(run)
    ]


def last_checkpoint(run):
    return checkpoint_folder(run, RunIndex.read(run).last[0])


def last_weights(run):
    return weights_of(network_of(load_folder(last_checkpoint(run))))


def assert_same_weights(first, second, tolerance=0):
    torch.testing.assert_close(last_weights(first), last_weights(second), rtol=0, atol=tolerance)


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def translator_of(*models, **options):
    return Translator.load(models[0], ensemble=models[1:], **{"device": "cpu", **options})
