"""Beam search as a whole process, start-up time, and the latency of one sentence."""

from statistics import median

from benchmarking import peers
from benchmarking.measuring import Usage, print_table, probe, say, spread
from benchmarking.training import trained_model
from benchmarking.workspace import BEAM, Workspace, write_lines
from nmt.errors import NmtError

NAMES = {"opennmt": peers.NAMES["opennmt"], "float32": "nmt, float32", "int8": "nmt, int8 and shortlist"}
FLAGS = {"float32": [], "int8": ["--precision", "int8", "--shortlist"]}


def translate(work: Workspace, name: str, sources: list[str]) -> tuple[list[str], Usage]:
    if name == "opennmt":
        return peers.translate_with_opennmt(work, trained_model(work, "opennmt"), sources)
    return work.translate(trained_model(work, "yardstick"), sources, *FLAGS[name])


def latency(work: Workspace, name: str) -> str:
    if name not in FLAGS:
        return ""
    sources = write_lines(work.folder / "nmt-input.txt", work.valid_sources)
    seconds = probe(work.log("latency"), "latency", trained_model(work, "yardstick"), sources, name)
    return f"{1000 * seconds:.1f}"


def lines_like_the_reference(work: Workspace, translations: list[str]) -> int:
    expected, _ = work.translate(
        trained_model(work, "yardstick"), work.valid_sources, "--engine", "reference"
    )
    return sum(one == other for one, other in zip(expected, translations, strict=False))


def compare_speed(work: Workspace, lines: int) -> None:
    if not (any(trained_model(work, "opennmt").glob("*.pt")) and trained_model(work, "yardstick").exists()):
        raise NmtError(f"{work.folder} has no trained models. Run `quality` with the same --work first.")
    sources = work.valid_sources * max(1, round(lines / len(work.valid_sources)))
    speeds: dict[str, list[float]] = {name: [] for name in NAMES}
    start_ups: dict[str, list[float]] = {name: [] for name in NAMES}
    bleu, words, outputs = {}, {}, {}
    for _ in range(work.rounds):
        for name in NAMES:
            start_ups[name].append(translate(work, name, sources[:1])[1].seconds)
            translations, usage = translate(work, name, sources)
            if len(translations) != len(sources):
                raise NmtError(f"{NAMES[name]} gave {len(translations)} lines for {len(sources)}.")
            speeds[name].append(len(sources) / usage.seconds)
            outputs[name] = translations
            bleu[name] = work.valid_bleu(translations)
            words[name] = sum(len(line.split()) for line in translations) / len(translations)
            say(
                f"{NAMES[name]}: {speeds[name][-1]:,.0f} sentences/s, BLEU {bleu[name]:.2f}, "
                f"start-up {start_ups[name][-1]:.1f} s"
            )

    same = lines_like_the_reference(work, outputs["float32"])
    rows = [
        [
            NAMES[name],
            f"{median(speeds[name]):,.0f}",
            spread(speeds[name]),
            f"{median(speeds[name]) / median(speeds['opennmt']):.2f}",
            f"{bleu[name]:.2f}",
            f"{words[name]:.1f}",
            f"{median(start_ups[name]):.1f}",
            latency(work, name),
        ]
        for name in NAMES
    ]
    print_table(
        [
            "",
            "sentences/s",
            "range",
            "x OpenNMT-py",
            "BLEU",
            "words a line",
            "start-up, s",
            "one sentence, ms",
        ],
        rows,
        work.threads,
        f"Beam {BEAM}, the whole process on {len(sources):,} lines (the validation source repeated); "
        f"median of {work.rounds} runs. Start-up is the whole process on one line; one sentence is a call "
        f"of a loaded Translator. In float32, {same:,} of {len(work.valid_sources):,} validation lines "
        "equal the reference engine's.",
    )
