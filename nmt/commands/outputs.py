"""Where each input's translation goes, with no input or model written over."""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from nmt.commands.inputs import STDIN, on_disk
from nmt.errors import NmtError
from nmt.files.archives import without_compression_suffix
from nmt.text.languages import base_language

_MODEL_FILES = (
    *("model.json", "*.safetensors", "tokenizer/*"),
    *("run.json", "config.yaml", "metrics.jsonl", "*.src", "*.tgt", "checkpoints/**/*"),
)


def destinations(
    inputs: Sequence[Path], output: str | None, languages: tuple[str, str], as_jsonl: bool
) -> Sequence[Path | None]:
    """`output` is a folder if it is one, ends in a slash, or has to hold several files. None is stdout."""
    if output in (None, "-", "/dev/stdout"):
        return [None] * len(inputs)
    if not output:
        raise NmtError("this is empty.", "Name a file or a folder.", option="output")
    path = Path(output)
    if len(inputs) == 1 and not path.is_dir() and not output.endswith(("/", os.sep)):
        return [path]
    if path.exists() and not path.is_dir():
        raise NmtError(f"{output} is a file, and a folder is needed here.", "Name a folder.", option="output")
    taken: dict[str, Path] = {}
    outputs = []
    for source in inputs:
        name = _output_name(source, languages, as_jsonl)
        if name.casefold() in taken:  # some file systems ignore case
            raise NmtError(
                f"{taken[name.casefold()]} and {source} would both be written to {path / name}.",
                "Translate them one at a time, or rename one.",
            )
        beside = source != STDIN and source.parent.resolve() == path.resolve()
        if beside and name != source.name and (path / name).exists():
            raise NmtError(
                f"{path / name} exists beside {source} and may be its reference, so it is left alone.",
                "Name another folder with `output`, or name the file itself.",
            )
        taken[name.casefold()] = source
        outputs.append(path / name)
    return outputs


def _output_name(source: Path, languages: tuple[str, str], as_jsonl: bool) -> str:
    """news.en.gz gives news.de; any other name is kept."""
    name = Path("stdin" if source == STDIN else without_compression_suffix(source.name))
    if name.suffix and base_language(name.suffix[1:]) == base_language(languages[0]):
        name = Path(f"{name.stem}.{Path(languages[1]).name}")
    return f"{name}.jsonl" if as_jsonl else str(name)


def check_outputs(outputs: Sequence[Path | None], inputs: Iterable[Path], models: Iterable[Path]) -> None:
    """Files are compared by identity, which sees through links and redirections. None is stdout."""
    protected = {_identity(0 if path == STDIN else on_disk(path)): "an input" for path in inputs}
    for model in models:
        for pattern in _MODEL_FILES:
            protected |= {_identity(path): f"part of the model {model}" for path in model.glob(pattern)}
    for output in outputs:
        identity = _identity(1 if output is None else output)
        if identity and identity in protected:
            name = output or "the standard output"
            raise NmtError(
                f"{name} is {protected[identity]}, and would be written over.", "Name another with `output`."
            )
        if output and identity:
            protected[identity] = f"the same file as {output}"


def _identity(file: Path | int) -> tuple[int, int] | None:
    try:
        status = os.fstat(file) if isinstance(file, int) else file.resolve().stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
