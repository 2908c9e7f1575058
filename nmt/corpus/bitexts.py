"""From the CORPUS arguments to one cleaned parallel text for each pair of languages."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from nmt.bars import progress_bar
from nmt.corpus.cleaning import DROP_REASONS, Ledger, Outcome
from nmt.corpus.health import OVERRIDE, Finding, cause_and_fix, findings, mixed_chinese
from nmt.corpus.layout import DROPPED, Layout, bitexts_of
from nmt.corpus.noise import drop_noise
from nmt.corpus.options import PrepareOptions
from nmt.corpus.sources import bitexts_in, read_corpus
from nmt.corpus.survey import Survey
from nmt.errors import NmtError
from nmt.formats.corpora.pairs import Pair
from nmt.text import as_cell
from nmt.text.languages import Direction

HELD_OUT = ("valid", "test")

_LINE_END = re.compile(r"\r?\n")


@dataclass
class Supply:
    """The arguments that have pairs in two languages."""

    corpora: list[tuple[str, int]] = field(default_factory=list)  # each with how many times it is used
    holdable: int = 0  # how many of the first of them may have pairs held out
    given: dict[str, list[str]] = field(default_factory=lambda: {split: [] for split in HELD_OUT})


def find_supplies(request: PrepareOptions, directions: list[Direction]) -> dict[Direction, Supply]:
    """For each pair of languages that some corpus has."""
    supplies = {bitext: Supply() for bitext in bitexts_of(directions)}

    def found_in(corpus: str) -> list[Supply]:
        found = bitexts_in(corpus, list(supplies), request.columns, request.encoding)
        return [supplies[bitext] for bitext in found]

    for place, corpus in enumerate(zip(request.corpora + request.train_only, request.repeats(), strict=True)):
        for supply in found_in(corpus[0]):
            supply.corpora.append(corpus)
            supply.holdable += place < len(request.corpora)
    for split in HELD_OUT:
        for name in request.given_split(split):
            for supply in found_in(name):
                supply.given[split].append(name)

    found = {bitext: supply for bitext, supply in supplies.items() if supply.corpora}
    for bitext, supply in supplies.items():
        is_missed = any(all(language not in each for each in found) for language in bitext)
        if bitext not in found and (is_missed or any(supply.given.values())):
            raise NmtError(
                f"No corpus has training pairs in {bitext.source} and {bitext.target}.",
                "Add one, or check `src` and `tgt`.",
            )
    return found


class Bitext:
    """One pair of languages on its way through `nmt prepare`: read, then split, then written."""

    def __init__(self, languages: Direction, supply: Supply, request: PrepareOptions, ledger: Ledger) -> None:
        self.languages, self.supply, self.request, self.ledger = languages, supply, request, ledger
        self.held_out: dict[str, list[tuple[str, str]]] = {split: [] for split in HELD_OUT}  # as written
        self.corpora: list[dict[str, Any]] = []
        self.health: list[Finding] = []
        # The corpora to drop noise from, by number, each with the warnings that this makes needless.
        self._to_judge: dict[int, list[Finding]] = {}
        self.train_size = 0

    @property
    def sizes(self) -> dict[str, int]:
        return {"train": self.train_size, **{split: len(pairs) for split, pairs in self.held_out.items()}}

    def read_given(self) -> None:
        for split, corpora in self.supply.given.items():
            for corpus in corpora:
                pairs = list(self._pairs(corpus, split))
                if not pairs:
                    fix = f"For no such set, use `{split}_size=0`."
                    raise NmtError(f"{corpus} holds no pairs.", fix, option=split)
                survey = Survey(self.languages)
                survey.add(pairs)
                self._refuse_ruin(list(findings(survey, pairs.__getitem__)))
                self.held_out[split] += [(pair.source, pair.target) for pair in pairs]

    def read_corpora(self) -> None:
        """Each is checked on its own, so that a sound corpus does not hide a ruined one."""
        surveys = []
        for number, (corpus, repeat) in enumerate(self.supply.corpora):
            survey = Survey(self.languages)
            with progress_bar(
                self._pairs(corpus), desc=f"reading {corpus}", unit=" pairs", unit_scale=True
            ) as bar:
                read = self.ledger.add(bar, repeat, survey.add)
            if not read:
                raise NmtError(f"{corpus} is empty: it holds no pairs.")
            found = list(findings(survey, self.ledger.row_of_last_corpus))
            garbled = [finding for finding in found if finding.check == "mojibake"]
            stray = [] if survey.is_garbled_throughout else garbled  # noise, and no reason to stop
            is_vouched_for = self._refuse_ruin([finding for finding in found if finding not in stray])
            if not is_vouched_for:
                self._to_judge[number] = garbled
            self.health += found
            surveys.append(survey)
            self.corpora.append({"name": corpus, "read": read, "repeat": repeat})
        self.health += mixed_chinese(surveys)
        if not self.request.keep_duplicates:
            self.ledger.drop_duplicates()

    def drop_noise(self) -> None:
        """Each corpus is its own judge, so that a small one is not dropped for being unlike a large one."""
        for number, settled in self._to_judge.items():
            drop_noise(self.ledger, number, self.corpora[number]["name"])
            self.health = [found for found in self.health if found not in settled]

    def hold_out(self, earlier: list["Bitext"]) -> None:
        self.ledger.hold_out(
            0 if self.held_out["valid"] else self.request.valid_size,
            0 if self.held_out["test"] else self.request.test_size,
            self.request.seed,
            among=sum(corpus["read"] for corpus in self.corpora[: self.supply.holdable]),
            like=[bitext.ledger for bitext in earlier],
        )

    def write(self, folder: Path, layout: Layout) -> None:
        """Send each pair where its outcome says."""
        self._check_not_empty()
        source_path, target_path = (folder / name for name in layout.texts("train", self.languages))
        source_path.parent.mkdir(exist_ok=True)
        dropped_path = source_path.with_name(DROPPED)
        with (
            source_path.open("wb") as sources,
            target_path.open("wb") as targets,
            dropped_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
            progress_bar(
                total=len(self.ledger.outcomes), desc="writing", unit=" pairs", unit_scale=True
            ) as bar,
        ):
            dropped = csv.writer(file, delimiter="\t", lineterminator="\n")
            dropped.writerow(["reason", "file", "line", *self.languages])
            for rows, outcomes, repeat in self.ledger.blocks():
                kept = []
                for row, outcome in zip(rows, outcomes, strict=True):
                    if outcome == Outcome.TRAIN:
                        kept += [row] * repeat
                        continue
                    source, target, written_source, written_target, origin, line = row
                    label = Outcome(outcome).label
                    if outcome in DROP_REASONS:
                        dropped.writerow([label, as_cell(origin), line, as_cell(source), as_cell(target)])
                    else:
                        self.held_out[label].append((written_source, written_target))
                sources.writelines(f"{row[0]}\n".encode() for row in kept)
                targets.writelines(f"{row[1]}\n".encode() for row in kept)
                self.train_size += len(kept)
                bar.update(len(rows))
        for split, pairs in self.held_out.items():
            for side, name in enumerate(layout.texts(split, self.languages)):
                text = "".join(_LINE_END.sub(" ", pair[side]) + "\n" for pair in pairs)
                (folder / name).write_bytes(text.encode())

    def _pairs(self, corpus: str, split: str = "train") -> Iterator[Pair]:
        return read_corpus(
            corpus,
            *self.languages,
            columns=self.request.columns,
            encoding=self.request.encoding,
            split=split,
            refuse_swapped=not self.request.ignore_health,
        )

    def _refuse_ruin(self, found: list[Finding]) -> bool:
        """Stop at a ruinous finding. True if there is one, and the user has vouched for the text."""
        ruinous = [finding for finding in found if finding.is_ruinous]
        if ruinous and not self.request.ignore_health:
            cause, fix = cause_and_fix(ruinous[0].as_json())
            raise NmtError(cause, f"{fix} {OVERRIDE}")
        return bool(ruinous)

    def _check_not_empty(self) -> None:
        counts = self.ledger.counts()
        if not counts[Outcome.TRAIN]:
            names = ", ".join(corpus["name"] for corpus in self.corpora)
            reasons = [
                f"\n  {counts[outcome]:,} {outcome.label}: {why}"
                for outcome, why in DROP_REASONS.items()
                if counts[outcome]
            ]
            raise NmtError(
                f"Nothing is left to train on, since every pair was dropped from {names}:" + "".join(reasons)
            )
