"""Choosing the sentences to score on: a corpus, loose files, or what a model was prepared with."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from nmt.corpus.of_model import held_out_text
from nmt.errors import NmtError
from nmt.evaluation.systems import TestSet
from nmt.store import load_model
from nmt.store.model import StoredModel
from nmt.text.languages import Direction

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TestChoice:
    __test__ = False

    corpus: str | None = None
    split: str = "test"
    columns: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.split not in ("test", "valid"):
            raise NmtError(f"{self.split!r} is not a split.", "Use test or valid.", option="split")

    @property
    def name(self) -> str:
        return self.corpus or ("the test split" if self.split == "test" else "the validation split")

    def read(self, languages: Direction) -> TestSet:
        from nmt.corpus.sources import read_corpus

        assert self.corpus is not None
        pairs = read_corpus(
            self.corpus, *languages, columns=self.columns, encoding=self.encoding, split=self.split
        )
        test = TestSet.of_pairs(self.corpus, [(pair.source, pair.target) for pair in pairs])
        test.check()
        return test

    def directions_of(self, model: StoredModel) -> list[Direction]:
        """Those of a model's that there are pairs for. If there are none, its first."""
        from nmt.corpus.sources import bitexts_in

        if self.corpus:
            return bitexts_in(self.corpus, model.language_pairs, self.columns, self.encoding)
        return [each.languages for each in model.directions if each.pairs.get(self.split)] or [
            model.direction
        ]

    def for_model(self, path: Path, model: StoredModel) -> TestSet | None:
        if self.corpus:
            return self.read(model.direction)
        pairs = held_out_text(path, model, self.split)
        return TestSet.of_pairs(self.name, pairs) if pairs else None

    def lacking(self, path: Path, model: StoredModel) -> NmtError:
        """Why `for_model` found nothing."""
        other = "valid" if self.split == "test" else "test"
        hint = f", or try `split={other}`" if model.pairs.get(other) else ""
        return NmtError(f"{path} does not have {self.name} at hand.", f"Name one with `test=CORPUS`{hint}.")


def gather_test_set(
    models: Sequence[Path], choice: TestChoice, files: TestSet, src: str | None, tgt: str | None
) -> tuple[TestSet, str]:
    """The test set that all the systems share, and its target language. `files` is --source and --ref."""
    if files.source and (choice.corpus or not files.references):
        raise NmtError(
            "this stands in place of a test set.", "Give it with `ref`, and without `test`.", option="source"
        )
    if models:
        test, tgt = _shared_by(models, None if files.source else choice, src, tgt)
    elif choice.corpus:
        if not src or not tgt:
            raise NmtError("The test set's languages are not known.", "Add `src=LANG` `tgt=LANG`.")
        test = choice.read(Direction(src, tgt))
    elif not files.references:
        raise NmtError(
            "this needs something to be scored against.", "Add `ref=FILE` or `test=CORPUS`.", option="hyp"
        )
    else:
        test = None
    if test is None:
        return files, tgt or ""
    if files.references:
        logger.info("--ref adds to the references of %s. Give --source FILE to replace it.", choice.name)
    return replace(test, references=test.references + files.references), tgt or ""


def _shared_by(
    paths: Sequence[Path], choice: TestChoice | None, src: str | None, tgt: str | None
) -> tuple[TestSet | None, str]:
    """Every model is loaded here once, so that a bad one shows before any has translated."""
    test = None
    corpora: set[str] = set()  # the fingerprints of those that are known to have it
    for path in paths:
        model = load_model(path).facing(src, tgt)
        src, tgt = src or model.direction.source, tgt or model.direction.target
        if choice is None or (choice.corpus and test):
            continue
        if (found := choice.for_model(path, model)) is None:
            if model.corpus_fingerprint in corpora:
                continue
            raise choice.lacking(path, model)
        if test and found != test:
            raise NmtError(
                f"{paths[0]} and {path} were prepared with different sentences as {choice.name}.",
                "Name one set for both with `test=CORPUS`.",
            )
        test = found
        corpora.add(model.corpus_fingerprint)
    return test, tgt or ""
