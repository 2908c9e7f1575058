"""The text that a model was trained with, where it can still be found."""

import os
from contextlib import suppress
from pathlib import Path

from nmt.corpus.prepared import PreparedCorpus
from nmt.errors import NmtError
from nmt.files import DEFAULT_PREPARED, member, stored_pairs
from nmt.store import CHECKPOINTS, CORPUS_FILE, held_out_files, is_run
from nmt.store.model import StoredModel


def _find_corpus(path: Path, model: StoredModel) -> PreparedCorpus | None:
    """The very corpus, if it lies where the model's run last found it, or in the default folder."""
    run, folders = _run_of(path), [DEFAULT_PREPARED]
    if (note := member(run, CORPUS_FILE)).is_file():
        folders.insert(0, run / os.fsdecode(note.read_bytes().removesuffix(b"\n")))
    for folder in folders:
        with suppress(NmtError):
            if (corpus := PreparedCorpus.open(folder)).fingerprint == model.corpus_fingerprint:
                return corpus
    return None


def held_out_text(path: Path, model: StoredModel, split: str) -> list[tuple[str, str]]:
    """The valid or test pairs of a model's first direction: its run's copy, or else its corpus's. Or none."""
    run = _run_of(path)
    for among_several in (model.direction, None) if is_run(run) else ():
        source, target = (member(run, name) for name in held_out_files(split, among_several))
        if source.is_file() and target.is_file():
            try:
                return stored_pairs([source, target])
            except ValueError:
                raise NmtError(f"{source} or {target} is damaged.", "Name the pairs with `test`.") from None
    corpus = _find_corpus(path, model)
    if corpus and model.direction in corpus.layout.directions:
        return corpus.facing(model.direction).text(split)
    return []


def _run_of(path: Path) -> Path:
    """A checkpoint's run, or the path itself."""
    return path.resolve().parents[1] if path.resolve().parent.name == CHECKPOINTS else path
