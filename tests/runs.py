"""Tiny training runs on the stored demo corpus, in this process or in a real one."""

import json
import subprocess
import time
from pathlib import Path

import torch
from commands import NMT

from nmt.backends.weights import network_of, weights_of
from nmt.config import load_config
from nmt.store import RunIndex, checkpoint_folder, load_folder
from nmt.training.job import Job, train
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
    return train(Job(load_config(config, sets), data, out, device="cpu", overrides=sets, **options))


def arguments(out, settings=None, *flags, config="luong_general", data=CORPUS):
    sets = [part for override in overrides(settings) for part in ("--set", override)]
    return [
        "train",
        "--config",
        config,
        "--data",
        str(data),
        "--out",
        str(out),
        "--device",
        "cpu",
        *sets,
        *flags,
    ]


def launch(*args, command=NMT, **options):
    return subprocess.Popen([*command, *args], stderr=subprocess.PIPE, text=True, **options)


def wait_for_step(process, run, step):
    deadline = time.monotonic() + 120
    while not any(line["step"] >= step for line in metrics(run)):
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def metrics(run):
    path = run / "metrics.jsonl"
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


def untimed_metrics(run):
    return [{key: value for key, value in line.items() if "second" not in key} for line in metrics(run)]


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
