"""What a memory and confidence are worth. docs/translators.md has the commands and the figures."""

import argparse
import random
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import correlation, fmean

from benchmark_prepare import write_synthetic

from nmt import SearchOptions, Translator
from nmt.commands.process import OwnProcess
from nmt.commands.terms import read_memory
from nmt.corpus.of_model import held_out_text
from nmt.corpus.sources import read_corpus
from nmt.evaluation.metrics import Scorer
from nmt.evaluation.outputs import ScoredOutput, translate_and_score
from nmt.evaluation.systems import TestSet
from nmt.store import load_model
from nmt.text import normalize
from nmt.text.near_matches import NearMatches

Pairs = Sequence[tuple[str, str]]
MILLION, NEW_LINES = 1_000_000, 1000


class Benchmark:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.workers = OwnProcess().share_threads(arguments.threads)
        self.translator = Translator.load(arguments.model, tgt=arguments.tgt, workers=self.workers)
        self.direction = self.translator.model.direction
        self.scorer = Scorer(self.direction.target)

    def held_out(self, split: str) -> Pairs:
        model = self.arguments.model
        return held_out_text(model, load_model(model).facing(*self.direction), split)

    def corpus(self) -> list[tuple[str, str]]:
        read = read_corpus(self.arguments.corpus, *self.direction)
        return list({normalize(pair.source): normalize(pair.target) for pair in read}.items())

    def scored(self, pairs: Pairs, **options: object) -> ScoredOutput:
        test = TestSet.of_pairs("test", pairs)
        return translate_and_score(self.translator, test, self.scorer, SearchOptions(**options))

    def memory(self) -> None:
        """The model's held-out set, with the corpus as the memory."""
        self._compare(self.held_out(self.arguments.split), self.corpus())

    def new_memory(self) -> None:
        """A corpus that the model has never seen is cut into lines to translate and a memory."""
        pairs = self.corpus()
        random.Random(0).shuffle(pairs)
        self._compare(pairs[:NEW_LINES], pairs[NEW_LINES:])

    def _compare(self, pairs: Pairs, memory: Pairs) -> None:
        index = NearMatches(source for source, _ in memory)
        matches = [index.nearest(normalize(source)) for source, _ in pairs]
        copied = [memory[match.number][1] if match else "" for match in matches]
        plain, guided = (self.scored(pairs, memory=each).text.lines for each in (None, dict(memory)))
        print("| Best match | Lines | Without | With the memory | The match, copied |\n|---|--:|--:|--:|--:|")
        for name, least, most in (
            ("Any", 0, 2),
            ("70% or more", 0.7, 2),
            ("50 to 69%", 0.5, 0.7),
            ("None", 0, 0.5),
        ):
            own = [
                at for at, match in enumerate(matches) if least <= (match.similarity if match else 0) < most
            ]
            references = [[pairs[at][1] for at in own]]
            scores = [
                self.scorer.bleu([lines[at] for at in own], references) for lines in (plain, guided, copied)
            ]
            print(f"| {name} | {len(own):,} | " + " | ".join(f"{score:.1f}" for score in scores) + " |")

    def million(self) -> None:
        """Each pair is two of the corpus's joined, but for the corpus itself."""
        real, lines = self.corpus(), [source for source, _ in self.held_out(self.arguments.split)]
        with tempfile.TemporaryDirectory() as scratch:
            paths = [Path(scratch, f"memory.{language}") for language in self.direction]
            write_synthetic(real, MILLION - len(real), paths, seed=1)
            start = time.perf_counter()
            corpora = [str(Path(scratch, "memory")), self.arguments.corpus]
            options = SearchOptions(memory=read_memory(corpora, self.direction, None, None))
            self.translator.translate(["Zzz zzz."], options)  # the first search builds the index
            print(f"{len(options.memory):,} pairs load in {time.perf_counter() - start:.1f} s")
        seconds = [0.0, 0.0]
        while sum(seconds) < 30:
            for place, each in enumerate((None, options)):
                start = time.perf_counter()
                self.translator.translate(lines, each)
                seconds[place] += time.perf_counter() - start
        print(f"A line takes {seconds[1] / seconds[0]:.2f} times as long")

    def confidence(self) -> None:
        output = self.scored(self.held_out(self.arguments.split))
        best, chrf = [each.hypotheses[0] for each in output.translations], output.sentence_chrf
        confidences = [each.confidence for each in best]
        print(
            f"Correlation with chrF: the score {correlation([each.score for each in best], chrf):.3f}", end=""
        )
        print(f", confidence {correlation(confidences, chrf):.3f}")
        print(f"Means: confidence {fmean(confidences):.3f}, chrF {fmean(chrf) / 100:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["memory", "new_memory", "million", "confidence"])
    parser.add_argument("model", type=Path)
    parser.add_argument("corpus", nargs="?", help="for a memory")
    parser.add_argument("--tgt", help="of a model with both directions")
    parser.add_argument("--split", default="test")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    getattr(Benchmark(arguments), arguments.what)()


if __name__ == "__main__":
    main()
