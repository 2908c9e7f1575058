"""Every command's options, each declared once. The flags, their help and the Python keywords are made from these.

Those of `prepare` are in `corpus/flags.py`. This module imports nothing heavy, since `nmt --help` waits for it.
"""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import create_model

from nmt.decoding.options import USUAL_BEAM, DecodingOptions
from nmt.files import DEFAULT_PREPARED
from nmt.options import CORPUS, FORCE, CorpusReading, Options, Threads, argument, option, switch

# Groups that several commands share

_MODEL = "A run, one of its checkpoints, or an export."
_DATA = option(DEFAULT_PREPARED, "DIR", "The prepared corpus.")
_ENSEMBLE = option([], "MODEL", "Another model to average with; repeatable.")
_GLOSSARY = option(None, "FILE", "A table of source terms and the translations that they must get.")
_VERBATIM = switch("Give each line to the model as it stands.")


class Hardware(Threads):
    device: str = option("auto", "NAME", "auto, cpu, cuda, cuda:N or mps.")


class Languages(Options):
    src: str | None = option(
        None, "LANG", "The language to translate from, in a model of several directions."
    )
    tgt: str | None = option(
        None, "LANG", "The language to translate into, in a model of several directions."
    )


class Split(Options):
    split: Literal["test", "valid"] = option("test", "", "Which of the model's own splits to score on.")


class Scoring(Split, CorpusReading):
    test: str | None = option(None, "CORPUS", "The pairs to score on. Default: the model's own test split.")
    tokenize: str | None = option(
        None, "NAME", "BLEU's tokenizer, such as 13a, intl, zh, char or none. Default: by the language."
    )
    lowercase: bool = switch("Ignore case in BLEU and chrF.")
    ter: bool | None = option(None, "", "Compute TER. Default: unless it would be slow.")


# DecodingOptions declares these, and checks their ranges.
DECODING_FLAGS: dict[str, Any] = {
    field.name: (
        field.type,
        option(field.default, "X" if field.type is float else "N", field.metadata["help"]),
    )
    for field in dataclasses.fields(DecodingOptions)
    if field.metadata.get("help")
}
_, _BEAM = DECODING_FLAGS["beam"]
_SHARED_BEAM = option(USUAL_BEAM, "N", "Hypotheses kept for each sentence, by every model; 1 is greedy.")

if TYPE_CHECKING:

    class Decoding(Options): ...

else:
    Decoding = create_model("Decoding", __base__=Options, **DECODING_FLAGS)


class Translating(Languages, Decoding, Hardware, CorpusReading):
    verbatim: bool = _VERBATIM
    glossary: Path | None = _GLOSSARY
    memory: list[str] = option(
        [], "CORPUS", "Finished translations to reuse; repeatable, and a later one wins."
    )
    dictionary: Path | None = option(
        None, "FILE", "For a word-level model's unknown words: a source and a target word on each line."
    )
    ensemble: list[Path] = _ENSEMBLE
    fast: bool = switch("The quickest settings for this machine and model, for a little BLEU.")
    precision: Literal["float32", "int8"] = option("float32", "", "int8 is faster, on the CPU.")
    shortlist: bool = switch("Score only the pieces likely for each sentence, which is faster.")
    engine: Literal["fast", "reference"] = option("fast", "", "reference runs the plain model, slowly.")


Method = Literal["posterior", "attention", "attention-next"]

# The commands


class TrainFlags(Hardware):
    config: list[str] = option(
        [],
        "NAME",
        "A YAML file: a path, else in ./configs, else one of nmt's own. Default: that of --init-from.",
    )
    data: Path = _DATA
    out: Path | None = option(None, "DIR", "The run folder. Default: runs/<config name>.")
    set: list[str] = option([], "KEY=VALUE", "Change a config key; repeatable.")
    resume: bool = switch("Carry on from the last checkpoint, or start if there is none.")
    init_from: Path | None = option(None, "MODEL", "Fine-tune: start from this model's weights.")
    teacher: list[Path] = option(
        [], "MODEL", "Distil: learn from this model's translations; repeat it for an ensemble."
    )
    force: bool = FORCE
    dry_run: bool = switch("Give the weights, the steps and an estimate of the time, and write nothing.")


class TranslateFlags(Translating):
    model: Path = argument("MODEL", _MODEL)
    files: list[Path] = argument("[FILE...]", "Text files or documents. Default: stdin.", [])
    output: str | None = option(None, "PATH", "A file, or a folder for several files. Default: stdout.")
    format: Literal["text", "jsonl"] = option(
        "text", "", "jsonl adds scores, confidence, faults and further hypotheses."
    )
    review: Path | None = option(
        None, "FILE", "Also write a new .xlsx or .csv sheet, the least sure segments first."
    )
    force: bool = switch("Replace a catalogue even if that loses a person's translations.")
    redo_fuzzy: bool = switch("Translate a PO file's fuzzy entries too.")
    n_best: int = option(1, "N", "Hypotheses for each line, in jsonl.")
    attention: bool = switch("Add attention weights, in jsonl.")
    links: bool = switch("Add links between words, in jsonl.")
    input_format: str | None = option(
        None, "KIND", "text, or a document's usual suffix, such as srt or html. Default: by the file's name."
    )


class EvaluateFlags(Scoring, Translating):
    models: list[Path] = argument("[MODEL...]", "Runs, checkpoints or exports to translate with.", [])
    hyp: list[Path] = option([], "FILE", "A system's output; repeatable.")
    ref: list[Path] = option([], "FILE", "References, beside any of the test set's; repeatable.")
    source: Path | None = option(None, "FILE", "The source sentences of --ref, in place of a test set.")
    src: str | None = option(None, "LANG", "The source language: of a model's directions, or of --test.")
    tgt: str | None = option(None, "LANG", "The target language: of a model's directions, or of --hyp.")


class CompareFlags(Split, Hardware):
    configs: list[str] = argument(
        "CONFIG...", "The designs to train. The first is the baseline.", min_length=1
    )
    data: Path = _DATA
    out: Path = option(Path("runs/compare"), "DIR", "The folder for the runs and report.html.")
    set: list[str] = option([], "KEY=VALUE", "Change a key of every config; repeatable.")
    vary: list[str] = option([], "KEY=A,B", "Train with each of these values; repeatable.")
    seeds: int = option(1, "N", "Runs of each system, from training.seed upwards.", ge=1, le=100)
    jobs: int | None = option(None, "N", "Runs at once. Default: one for each core, or one on a GPU.", ge=1)
    beam: int = _SHARED_BEAM
    format: Literal["text", "markdown", "csv", "latex"] = option("text", "", "The table's format.")


class ScoreFlags(Languages, CorpusReading, Hardware):
    model: Path = argument("MODEL", _MODEL)
    corpus: str = argument("CORPUS", CORPUS)
    per_piece: bool = switch("Divide by the target's length, as translate's scores are.")
    ensemble: list[Path] = _ENSEMBLE
    batch_size: int = option(256, "N", "The most pairs scored at once.", ge=1)


class ExportFlags(Languages, Hardware):
    model: Path = argument("MODEL", _MODEL)
    output: Path = option(..., "DIR", "The folder to write.")
    format: Literal["safetensors", "onnx", "ctranslate2"] = option(
        "safetensors", "", "onnx runs without torch; ctranslate2 is for a Transformer."
    )
    average: int = option(1, "N", "Average the weights of a run's N best checkpoints.", ge=1)
    force: bool = FORCE


class ServeFlags(Translating):
    models: list[Path] = argument("MODEL...", "Runs, checkpoints or exports.")
    host: str = option("127.0.0.1", "ADDRESS", "The address to listen on; 0.0.0.0 is all of them.")
    port: int = option(5000, "N", "The port; 0 takes a free one.", ge=0, le=65535)
    api_key: str | None = option(None, "KEY", "What every request must give. Default: $NMT_API_KEY.")


class AlignFlags(Languages, CorpusReading, Hardware):
    model: Path = argument("MODEL", _MODEL)
    corpus: str = argument("CORPUS", CORPUS)
    reverse: Path | None = option(None, "MODEL", "A model of the other direction, to symmetrise with.")
    gold: Path | None = option(None, "FILE", "People's links: print AER, precision and recall instead.")
    method: Method = option(
        "posterior",
        "",
        "attention is of the step that predicts a word, and attention-next of the step that reads it.",
    )
    symmetrize: Literal["path", "mutual", "intersect", "union", "grow"] | None = option(
        None, "RULE", "With --reverse: path, mutual, intersect, union or grow. Default: path."
    )
    threshold: float = option(0.0, "X", "Drop links that weigh no more than X.", ge=0, lt=1)


class PlotFlags(Languages, Hardware):
    models: list[Path] = argument("MODEL...", "One model, or several side by side.")
    sentence: str = argument("SENTENCE", "The source sentence, in quotes.")
    output: Path = option(Path("attention.png"), "FILE", "A .png, .svg or .pdf file.")
    translation: str | None = option(None, "TEXT", "Follow this translation, not the model's own.")
    pieces: bool = switch("Show the model's pieces, not words.")
    method: Method = option("attention", "", "As for align.")
    beam: int | None = _BEAM
    glossary: Path | None = _GLOSSARY
    verbatim: bool = _VERBATIM


class ReportFlags(Scoring, Hardware):
    runs: list[Path] = argument("RUN...", "Run folders. The first is the baseline.")
    output: Path = option(Path("report.html"), "FILE", "The page to write.")
    title: str = option("Translation report", "TEXT", "The page's heading.")
    samples: int = option(8, "N", "Sentences to show.", ge=1, le=200)
    beam: int = _SHARED_BEAM
    verbatim: bool = _VERBATIM


class ConfigsFlags(Options):
    name: str | None = argument("[NAME]", "A config to print, with every key.", None)


class InfoFlags(Options):
    path: Path = argument("PATH", "A prepared corpus, a run, a checkpoint or an export.")
