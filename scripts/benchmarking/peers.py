"""OpenNMT-py and Joey NMT: installing them, and setting them up as the yardstick.

They get nmt's own pieces, each written as its id, so splitting and joining text costs them no time.
"""

import shutil
import sys
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from benchmarking.measuring import WARM_UP_STEPS, Usage, run, say
from benchmarking.workspace import BEAM, REPOSITORY, Workspace, read_lines, write_lines
from nmt.text import normalize
from nmt.tokenizer import EOS

VENV = REPOSITORY / ".venv-peers"
NAMES = {"opennmt": "OpenNMT-py 3.5.1", "joey": "Joey NMT 2.3.0"}
TORCH = "torch==2.13.0"
NEEDED = """
    configargparse ctranslate2 fasttext-wheel flask importlib-metadata matplotlib pyahocorasick pyonmttok
    pyyaml rapidfuzz sacrebleu sentencepiece==0.2.0 six spacy subword-nmt tensorboard waitress
"""
# Without --no-deps OpenNMT-py would replace torch by an older one.
INSTALLS = [[TORCH], ["--no-deps", "OpenNMT-py==3.5.1", "joeynmt==2.3.0"], [TORCH, *NEEDED.split()]]
BATCH_TOKENS = 920
DROPOUT, LABEL_SMOOTHING, LEARNING_RATE = 0.2, 0.1, 0.003


@cache
def python() -> Path:
    """The peers' Python, installed on first use."""
    executable, stamp = VENV / "bin/python", VENV / ".installed"
    if not stamp.exists() or stamp.read_text() != repr(INSTALLS):
        say(f"Installing the peers into {VENV}")
        VENV.mkdir(exist_ok=True)
        if not executable.exists():
            run([sys.executable, "-m", "venv", VENV], VENV / "install.log")
        for packages in INSTALLS:
            run([executable, "-m", "pip", "install", *packages], VENV / "install.log")
        stamp.write_text(repr(INSTALLS))
    return executable


def as_text(ids: Any) -> str:
    return " ".join(map(str, ids))


def write_pieces(work: Workspace) -> Path:
    folder = work.folder / "pieces"
    if not (folder / "vocabulary.txt").exists():
        folder.mkdir(exist_ok=True)
        for split in ("train", "valid"):
            pairs = work.corpus.encoded(split)
            for language, side in (("en", pairs.source), ("de", pairs.target)):
                write_lines(folder / f"{split}.{language}", (as_text(side[i]) for i in range(len(side))))
        # Each peer adds four special pieces of its own.
        write_lines(folder / "vocabulary.txt", map(str, range(EOS + 1, len(work.corpus.tokenizer.target))))
    return folder


def opennmt_config(work: Workspace, out: Path, steps: int) -> dict[str, Any]:
    pieces = write_pieces(work)
    return {
        "data": {"corpus_1": {"path_src": str(pieces / "train.en"), "path_tgt": str(pieces / "train.de")}},
        "src_vocab": str(pieces / "vocabulary.txt"),
        "share_vocab": True,
        "save_model": str(out / "model"),
        "save_checkpoint_steps": 0,  # only at the end
        "seed": 1,
        "encoder_type": "brnn",
        "decoder_type": "rnn",
        "rnn_type": "LSTM",
        "layers": 1,
        "hidden_size": 256,  # 128 each way in the encoder
        "word_vec_size": 256,
        "input_feed": 1,
        "global_attention": "general",
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "dropout": [DROPOUT],
        "label_smoothing": LABEL_SMOOTHING,
        "batch_type": "tokens",
        "batch_size": 1024,  # padding included; about BATCH_TOKENS are real
        "bucket_size": len(work.corpus.encoded("train")),
        "num_workers": 0,
        "normalization": "tokens",
        "optim": "adam",
        "max_grad_norm": 1,
        "learning_rate": LEARNING_RATE,
        # Halved at five, six and seven eighths of the way.
        "learning_rate_decay": 0.5,
        "start_decay_steps": steps * 5 // 8,
        "decay_steps": max(1, steps // 8),
        "train_steps": steps,
        "valid_steps": steps + 1,
        "report_every": 100,
    }


def joey_config(work: Workspace, out: Path, steps: int) -> dict[str, Any]:
    pieces = write_pieces(work)
    side = {"level": "word", "voc_file": str(pieces / "vocabulary.txt")}
    layer = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1, "dropout": DROPOUT}
    layer["embeddings"] = {"embedding_dim": 256}
    tokens_a_sentence = float(work.corpus.encoded("train").target.lengths.mean()) + 1
    return {
        "name": "yardstick",
        "model_dir": str(out / "model"),
        "use_cuda": False,
        "data": {
            "train": str(pieces / "train"),
            "dev": str(pieces / "valid"),
            "src": {"lang": "en", **side},
            "trg": {"lang": "de", **side},
        },
        "model": {
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": {**layer, "hidden_size": 128, "bidirectional": True},
            "decoder": {
                **layer,
                "hidden_size": 256,
                "hidden_dropout": DROPOUT,
                "attention": "luong",
                "input_feeding": True,
                "init_hidden": "last",
            },
        },
        "training": {
            # Joey does not group sentences by length, so its budget in tokens would count much padding.
            "batch_type": "sentence",
            "batch_size": round(BATCH_TOKENS / tokens_a_sentence),
            "normalization": "tokens",
            "label_smoothing": LABEL_SMOOTHING,
            "optimizer": "adam",
            "clip_grad_norm": 1.0,
            "learning_rate": LEARNING_RATE,
            "scheduling": "exponential",
            "decrease_factor": 0.9,
            "epochs": steps,
            "updates": steps,
            "logging_freq": 100,
            "validation_freq": 100 * steps,
        },
        "testing": {"beam_size": BEAM},
    }


def train(work: Workspace, peer: str, out: Path, steps: int = 10**6, seconds: float = float("inf")) -> Usage:
    """Train for `steps` and save the model, or for `seconds` after the warm-up and save nothing."""
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    settings = {"opennmt": opennmt_config, "joey": joey_config}[peer](work, out, steps)
    config = out / "config.yaml"
    config.write_text(yaml.safe_dump(settings), encoding="utf-8")
    probe = Path(__file__).with_name("peer_probe.py")
    return run(
        [python(), probe, peer, config, out / "metrics.jsonl", WARM_UP_STEPS, seconds], work.log(out.name)
    )


def translate_with_opennmt(
    work: Workspace, model: Path, sources: list[str], beam: int = BEAM
) -> tuple[list[str], Usage]:
    tokenizer = work.corpus.tokenizer
    pieces = tokenizer.source.encode_batch([normalize(line) for line in sources])
    source = write_lines(work.folder / "opennmt-input.txt", map(as_text, pieces))
    output = work.folder / "opennmt-output.txt"
    options = ["-model", next(model.glob("model_step_*.pt")), "-src", source, "-output", output]
    usage = run(
        [python(), "-m", "onmt.bin.translate", *options, "-beam_size", beam, "-batch_size", 128],
        work.log("opennmt-translate"),
        env={"TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD": "1"},  # its checkpoints, made here, are pickles
    )
    ids = ([int(word) for word in line.split() if word.isdigit()] for line in read_lines(output))
    return [tokenizer.target.decode(sentence) for sentence in ids], usage
