"""How a model translates text as people write it. The inputs are made from its validation set.

python scripts/benchmark_real_text.py runs/luong_general
"""

import argparse
import re
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from pathlib import Path
from statistics import median

import yaml

from nmt import NmtError, Translator
from nmt.commands.process import OwnProcess
from nmt.corpus.of_model import held_out_text
from nmt.evaluation.metrics import Scorer
from nmt.store import load_model
from nmt.text.languages import has_cjk

WORDS = Path(__file__).parent / "benchmarking" / "real_text_words.yaml"
SPANS = {
    "a number": ["42", "1987", "3.75", "12,500", "608"],
    "a placeholder": ["{name}", "%s", "%(item)s", "{{ thing }}", "[X1X]", "%1$s"],
    "a URL": ["https://example.org/a?b=1", "www.example.com/docs", "ann@example.net"],
}
NAMES = [
    "Xavier",
    "Priyanka",
    "Okonkwo",
    "Svetlana Orlova",
    "Thaddeus",
    "Yusuf",
    "Ingrid Halvorsen",
    "Marisol",
]

Site = tuple[int, str, str]  # a sentence, a word of its source, and that word's translation in its reference


def pattern(word: str) -> str:
    return (
        f"(?<![十一二三四五六七八九]){word}(?![们們的十])"
        if has_cjk(word)
        else rf"(?<![\w-]){word}(?![\w'-])"
    )


class Benchmark:
    def __init__(self, model: Path, threads: int | None) -> None:
        self.translator = Translator.load(model, workers=OwnProcess().share_threads(threads))
        pairs = held_out_text(model, load_model(model).facing(), "valid")
        self.sources, self.references = ([pair[side].strip() for pair in pairs] for side in (0, 1))
        self.plain = self.translate(self.sources)
        languages = f"{self.translator.source_language}-{self.translator.target_language}"
        self.words = yaml.safe_load(WORDS.read_text("utf-8")).get(languages)
        if not pairs or not self.words:
            raise NmtError(f"{model} needs its validation set, and {WORDS.name} needs words for {languages}.")

    def translate(self, lines: Sequence[str], **options: object) -> list[str]:
        return [each.text for each in self.translator.translate(lines, None, **options)]

    def bleu(self, found: Sequence[str], plain: Sequence[str], references: Sequence[str]) -> str:
        scorer = Scorer(self.translator.target_language)
        ours, theirs = (scorer.bleu(texts, [references]) for texts in (found, plain))
        return f"{ours - theirs:+.1f} BLEU ({ours:.2f} against {theirs:.2f})"

    def sites(self, words: dict[str, str], at_start: bool = False) -> list[Site]:
        """The first of `words` that a pair has exactly once on each side."""
        found = []
        for index, (source, reference) in enumerate(zip(self.sources, self.references, strict=True)):
            for word, translations in words.items():
                translation = translations.split("/")[0]
                counts = (
                    len(re.findall(pattern(word), source)),
                    len(re.findall(pattern(translation), reference)),
                )
                if counts == (1, 1) and (not at_start or source.startswith(word)):
                    found.append((index, word, translation))
                    break
        return found

    def changed(self, sites: Sequence[Site], texts: Sequence[str]) -> list[str]:
        return [
            re.sub(pattern(word), lambda _, text=text: text, self.sources[i])
            for (i, word, _), text in zip(sites, texts, strict=True)
        ]

    def swapped(self, sites: Sequence[Site], spans: Sequence[str]) -> tuple[int, str]:
        """The span is swapped back for the word's translation before scoring, so that its own tokens earn nothing."""
        spans = [span for span, _ in zip(cycle(spans), sites)]
        return self.kept(sites, spans, self.translate(self.changed(sites, spans)))

    def kept(self, sites: Sequence[Site], spans: Sequence[str], found: Sequence[str]) -> tuple[int, str]:
        # A number may take the target's notation.
        forms = [re.sub(r"(?<=\d)(\\.|,)(?=\d)", "[.,]", re.escape(span)) for span in spans]
        kept = sum(len(re.findall(form, text)) == 1 for text, form in zip(found, forms, strict=True))
        back = [re.sub(form, site[2], text) for text, form, site in zip(found, forms, sites, strict=True)]
        bleu = self.bleu(back, [self.plain[i] for i, *_ in sites], [self.references[i] for i, *_ in sites])
        return len(sites), f"{kept / len(sites):.1%} kept once; {bleu}"

    def restyled(self, change: Callable[[str], str]) -> tuple[int, str]:
        found = self.translate(list(map(change, self.sources)))
        # Lower case would not do, since STRASSE is the capitals of Straße.
        caseless = (list(map(str.casefold, texts)) for texts in (found, self.plain, self.references))
        return len(found), self.bleu(*caseless)

    def rows(self) -> Iterator[tuple[str, int, str]]:
        verbatim = self.translate(self.sources, verbatim=True)
        yield "plain, against `--verbatim`", len(verbatim), self.bleu(self.plain, verbatim, self.references)

        ended = [i for i, source in enumerate(self.sources) if source[-1] in ".!?。！？"]
        sources, plain, references = (
            [gap.join(texts[i] for i in ended[at : at + 3]) for at in range(0, len(ended) - 2, 3)]
            for texts, gap in (
                (self.sources, "" if has_cjk(self.sources[0]) else " "),
                (self.plain, " "),
                (self.references, " "),
            )
        )
        yield "three sentences on a line", len(sources), self.bleu(self.translate(sources), plain, references)

        stopped = [i for i in ended if self.sources[i][-1] in ".。"]
        sources, plain, references = (
            [texts[i].rstrip(".。") for i in stopped] for texts in (self.sources, self.plain, self.references)
        )
        yield "no final stop", len(sources), self.bleu(self.translate(sources), plain, references)
        if not has_cjk(self.sources[0]):
            yield "ALL CAPS", *self.restyled(str.upper)
            yield (
                "Title Case",
                *self.restyled(lambda text: re.sub(r"(?<!\S)\w", lambda first: first[0].upper(), text)),
            )
            yield "lower case", *self.restyled(str.lower)

        nouns = self.sites(self.words["nouns"])
        for name, spans in SPANS.items():
            yield f"{name} for a noun", *self.swapped(nouns, spans)
        yield "a number for a count", *self.swapped(self.sites(self.words["counts"]), ["17", "42", "230"])
        yield (
            "an unknown name as the subject",
            *self.swapped(self.sites(self.words["subjects"], at_start=True), NAMES),
        )
        yield "a tag around a noun", len(nouns), self.tags(nouns)
        yield "glossary terms", *self.terms(nouns)
        yield "nouns and phrases alone", *self.labels()

    def tags(self, sites: Sequence[Site]) -> str:
        found = self.translate(self.changed(sites, [f"<b>{word}</b>" for _, word, _ in sites]))
        held = [re.fullmatch(r"[^<>]*<b>([^<>]+)</b>[^<>]*", text) for text in found]
        right = sum(
            bool(
                match
                and re.fullmatch(
                    rf"\S*({self.words['nouns'][word].replace('/', '|')})\S*", match[1], re.IGNORECASE
                )
            )
            for match, (_, word, _) in zip(held, sites, strict=True)
        )
        return f"{sum(map(bool, held)) / len(sites):.1%} well formed; {right / len(sites):.1%} on the right word alone"

    def terms(self, sites: Sequence[Site]) -> tuple[int, str]:
        """Each noun must become a word that the model cannot know."""
        glossary = {word: f"Zy{translation.lower()}" for _, word, translation in sites}
        found = [
            self.translate([self.sources[i]], glossary={word: glossary[word]})[0] for i, word, _ in sites
        ]
        return self.kept(sites, [glossary[word] for _, word, _ in sites], found)

    def labels(self) -> tuple[int, str]:
        wanted = {
            word: f"({right.replace('/', '|')})(s|e|en|n|ren)?" for word, right in self.words["nouns"].items()
        }
        wanted |= {phrase: f"{right}s?" for phrase, right in self.words["phrases"].items()}
        found = self.translate(list(wanted))
        article = "((a|an|the|ein|eine|der|die|das) )?"
        right = sum(
            bool(re.fullmatch(article + each, text, re.IGNORECASE))
            for each, text in zip(wanted.values(), found, strict=True)
        )
        looping = sum(bool(re.search(r"(\w{3,})\W*\1", text.lower())) for text in found)
        return len(found), f"{right / len(found):.1%} right; {looping} looping"

    def time_ratio(self, rounds: int) -> float:
        def seconds(verbatim: bool) -> float:
            start = time.perf_counter()
            self.translate(self.sources, verbatim=verbatim)
            return time.perf_counter() - start

        return median(seconds(False) / seconds(True) for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument(
        "--rounds", type=int, default=15, help="of timing plain text against --verbatim; 0 for none"
    )
    arguments = parser.parse_args()
    benchmark = Benchmark(arguments.model, arguments.threads)
    print("| Input | Lines | Result |\n|---|--:|---|")
    for name, lines, result in benchmark.rows():
        print(f"| {name} | {lines:,} | {result} |", flush=True)
    if arguments.rounds:
        print(
            f"\nPlain text takes {benchmark.time_ratio(arguments.rounds):.3f} times as long as with --verbatim."
        )


if __name__ == "__main__":
    try:
        main()
    except NmtError as error:
        sys.exit(f"error: {error}")
