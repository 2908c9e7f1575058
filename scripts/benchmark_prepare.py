"""Time `nmt prepare` and measure its memory on synthetic corpora of the size of WMT's.

    python scripts/benchmark_prepare.py multi30k --src en --tgt de

Each synthetic pair is two pairs of the real corpus joined, and no two are the same. From Multi30k that
gives about 24 words a side. It has far fewer different words than WMT does. `--misaligned` gives a share of
the pairs a wrong target, so that every pair has to be scored.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from nmt.corpus.sources import read_corpus
from nmt.errors import NmtError
from nmt.text import normalize


def read_real_pairs(corpus: str, src: str, tgt: str) -> list[tuple[str, str]]:
    by_source = {normalize(pair.source): normalize(pair.target) for pair in read_corpus(corpus, src, tgt)}
    return [pair for pair in by_source.items() if all(pair)]


def write_synthetic(
    real: list[tuple[str, str]], size: int, paths: list[Path], seed: int, misaligned: float
) -> None:
    combinations = len(real) ** 2
    if size > combinations:
        raise NmtError(f"{len(real):,} real pairs give only {combinations:,} combinations, not {size:,}.")
    # Steps of a size coprime to the number of combinations never land on one twice.
    chance, step = random.Random(seed), 0
    while math.gcd(step, combinations) != 1:
        step = chance.randrange(combinations)
    for side, path in enumerate(paths):
        sentences = [pair[side].encode() for pair in real]
        indices = (index + size if side and chance.random() < misaligned else index for index in range(size))
        picks = (divmod(index * step % combinations, len(real)) for index in indices)
        with path.open("wb") as file:
            file.writelines(b"%b %b\n" % (sentences[first], sentences[second]) for first, second in picks)


def run_prepare(arguments: list[str]) -> tuple[float, int, dict]:
    """Seconds, peak resident bytes and the JSON result. The command has threads, but is one process."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "nmt", "prepare", *arguments, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise NmtError(f"nmt prepare ended with {os.waitstatus_to_exitcode(status)}.")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), json.loads(output)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other flags go to nmt prepare.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("corpus", help="a real corpus, as nmt prepare takes it")
    parser.add_argument("--src", required=True)
    parser.add_argument("--tgt", required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[450_000, 4_500_000], metavar="PAIRS")
    parser.add_argument("--misaligned", type=float, default=0, metavar="SHARE")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--scratch", type=Path, help="where to write; 4.5M pairs need about 4 GB")
    options, other_flags = parser.parse_known_args()
    real = read_real_pairs(options.corpus, options.src, options.tgt)
    print(f"{'read':>10} {'train':>10} {'text MB':>8} {'seconds':>8} {'time ratio':>10} {'peak MB':>8}")
    times = []
    for size in options.sizes:
        with tempfile.TemporaryDirectory(dir=options.scratch) as scratch:
            paths = [Path(scratch, f"corpus.{language}") for language in (options.src, options.tgt)]
            write_synthetic(real, size, paths, options.seed, options.misaligned)
            places = [str(Path(scratch, "corpus")), "--out", str(Path(scratch, "prepared"))]
            seconds, peak, result = run_prepare(
                [*places, "--src", options.src, "--tgt", options.tgt, *other_flags]
            )
            text = sum(path.stat().st_size for path in paths)
        times.append(seconds)
        print(
            f"{result['read']:>10,} {result['pairs']['train']:>10,} {text / 1e6:>8,.0f} {seconds:>8.1f} "
            f"{seconds / times[0]:>10.2f} {peak / 1e6:>8,.0f}",
            flush=True,
        )


if __name__ == "__main__":
    try:
        main()
    except NmtError as error:
        sys.exit(f"error: {error}")
