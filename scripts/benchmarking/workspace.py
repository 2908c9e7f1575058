"""The --work folder: the prepared yardstick corpus, and nmt's commands run inside it."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import sacrebleu

from benchmarking.measuring import WARM_UP_STEPS, Usage, run, say
from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError

REPOSITORY = Path(__file__).resolve().parents[2]
NMT = [sys.executable, "-m", "nmt"]
LANGUAGES = ["--src", "en", "--tgt", "de"]
BEAM = 5


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def read_lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").split("\n")[:-1]


@dataclass
class Workspace:
    folder: Path
    corpus_name: str
    threads: int
    rounds: int

    @cached_property
    def corpus(self) -> PreparedCorpus:
        """The yardstick's corpus, prepared on first use."""
        prepared, origin = self.folder / "prepared", self.folder / "corpus.txt"
        given = Path(self.corpus_name).resolve()
        name = str(given) if given.is_dir() else self.corpus_name
        if not prepared.exists():
            say(f"Preparing {name}")
            files = [given / "train", "--valid", given / "val", "--test-size", 0]
            options = [*LANGUAGES, "--vocab-size", 8000, "--out", prepared]
            run([*NMT, "prepare", *(files if given.is_dir() else [name]), *options], self.log("prepare"))
            write_lines(origin, [name])
        if not origin.exists() or read_lines(origin) != [name]:
            raise NmtError(f"{prepared} was not made from {name}.", "Name another folder with --work.")
        return PreparedCorpus.open(prepared)

    @cached_property
    def valid_sources(self) -> list[str]:
        return [source for source, _ in self.corpus.text("valid")]

    def valid_bleu(self, translations: list[str]) -> float:
        """sacreBLEU of translations that begin with those of the validation set."""
        references = [target for _, target in self.corpus.text("valid")]
        return sacrebleu.corpus_bleu(translations[: len(references)], [references]).score

    def log(self, name: str) -> Path:
        (self.folder / "logs").mkdir(exist_ok=True)
        return self.folder / "logs" / f"{name}.log"

    def train_arguments(self, config: str, data: Path, out: Path, **training: object) -> list[str]:
        settings = [f"training.{key}={value}" for key, value in training.items()]
        settings += [f"training.log_every={WARM_UP_STEPS}", "validation.enabled=false"]
        words = ["train", "--config", f"{config}.yaml", "--data", data, "--out", out, "--force"]
        words += ["--device", "cpu", "--threads", self.threads]
        return [*map(str, words), *(word for setting in settings for word in ("--set", setting))]

    def train(self, config: str, data: Path, out: Path, **training: object) -> Usage:
        return run([*NMT, *self.train_arguments(config, data, out, **training)], self.log(out.name))

    def translate(self, model: Path, sources: list[str], *flags: str) -> tuple[list[str], Usage]:
        source, output = write_lines(self.folder / "nmt-input.txt", sources), self.folder / "nmt-output.txt"
        options = ["-o", output, "--device", "cpu", "--threads", self.threads, *flags]
        usage = run([*NMT, "translate", model, source, *options], self.log("translate"))
        return read_lines(output), usage
