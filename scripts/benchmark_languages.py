"""The default against --verbatim in many scripts, on the gettext catalogues that this system has installed.

python scripts/benchmark_languages.py de ru el zh_CN ko th hi ka

For each language it trains a small model to and from English, unless --out has one, and scores its test set twice.
"""

import argparse
import random
from pathlib import Path

import polib

import nmt

SMALL = {
    "model.hidden_size": 128,
    "model.embedding_size": 128,
    "optimizer.learning_rate": 0.004,
    "validation.tokenize": "char",  # BLEU's own tokenizer for Korean is a further package
}
MOST_PAIRS, LONGEST = 20_000, 200  # characters


def catalogue_pairs(folder: Path) -> list[tuple[str, str]]:
    """Messages of one line. The lists of countries and languages in iso-codes are names, and not text."""
    pairs = {}
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        if path.name.startswith("iso"):
            continue
        for entry in polib.mofile(str(path)):
            source, target = entry.msgid.strip(), entry.msgstr.strip()
            if source and target and len(source) < LONGEST and (source + target).isprintable():
                pairs[source] = target
    return random.Random(0).sample(list(pairs.items()), min(len(pairs), MOST_PAIRS))


def trained(language: str, direction: tuple[str, str], arguments: argparse.Namespace) -> Path:
    source, target = direction
    name = f"{source}-{target}"
    data, run = arguments.out / "data" / name, arguments.out / name
    if not data.exists():
        data.parent.mkdir(parents=True, exist_ok=True)
        pairs = catalogue_pairs(arguments.locales / language)
        for side, code in enumerate(("en", language)):
            (data.parent / f"{language}.{code}").write_text(
                "".join(f"{pair[side]}\n" for pair in pairs), "utf-8"
            )
        sizes = {"vocab_size": 4000, "valid_size": 300, "test_size": 500}
        nmt.prepare(data.parent / language, src=source, tgt=target, out=data, **sizes)
    budget = {"training.max_steps": arguments.steps, "validation.every": arguments.steps}
    nmt.train("luong_general", data=data, out=run, set=SMALL | budget, resume=True, threads=arguments.threads)
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="+", help="folders of --locales")
    parser.add_argument("--locales", type=Path, default=Path("/usr/share/locale"))
    parser.add_argument("--out", type=Path, default=Path("runs/languages"))
    parser.add_argument("--steps", type=int, default=1200)
    parser.add_argument("--split", default="test")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--no-scores", action="store_true", help="only train")
    arguments = parser.parse_args()
    print("| Direction | chrF | With `--verbatim` | Difference |\n|---|--:|--:|--:|")
    for language in arguments.languages:
        for direction in (("en", language), (language, "en")):
            run = trained(language, direction, arguments)
            if arguments.no_scores:
                continue
            flags = {"split": arguments.split, "tokenize": "char", "ter": False, "threads": arguments.threads}
            default, verbatim = (
                nmt.evaluate(run, verbatim=each, **flags).systems[0].chrf for each in (False, True)
            )
            print(f"| {run.name} | {default:.1f} | {verbatim:.1f} | {default - verbatim:+.1f} |", flush=True)


if __name__ == "__main__":
    main()
