"""Beam search as a whole process, start-up time, and the latency of one sentence."""

from pathlib import Path
from statistics import median

from benchmarking import peers
from benchmarking.measuring import Usage, print_table, probe, run, say, spread
from benchmarking.training import trained
from benchmarking.workspace import BEAM, NMT, Workspace, write_lines
from nmt.errors import NmtError

NAMES = {
    "opennmt": peers.NAMES["opennmt"],
    "float32": "nmt",
    "fast": "nmt --fast",
    "onnx": "nmt, an ONNX export",
}


def model_of(work: Workspace, name: str) -> Path:
    return work.folder / "model-onnx" if name == "onnx" else trained(work, "yardstick")


def translate(work: Workspace, name: str, sources: list[str]) -> tuple[list[str], Usage]:
    if name == "opennmt":
        return peers.translate_with_opennmt(work, trained(work, "opennmt"), sources)
    return work.translate(model_of(work, name), sources, *(["--fast"] if name == "fast" else []))


def latency(work: Workspace, name: str) -> str:
    if name == "opennmt":
        return ""
    sources = write_lines(work.folder / "nmt-input.txt", work.valid_sources)
    seconds = probe(work.log("latency"), "latency", model_of(work, name), sources, name)
    return f"{1000 * seconds:.1f}"


def lines_like_the_reference(work: Workspace, outputs: dict[str, list[str]]) -> str:
    expected, _ = work.translate(trained(work, "yardstick"), work.valid_sources, "--engine", "reference")
    counts = [sum(map(str.__eq__, expected, outputs[name])) for name in ("float32", "onnx")]
    return f"Of {len(expected):,} validation lines, {counts[0]:,} equal the plain model's, and {counts[1]:,} in ONNX."


def compare_speed(work: Workspace, lines: int) -> None:
    export = [
        "export",
        trained(work, "yardstick"),
        "-o",
        model_of(work, "onnx"),
        "--format",
        "onnx",
        "--force",
    ]
    run([*NMT, *export], work.log("export"))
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

    same = lines_like_the_reference(work, outputs)
    rows = [
        [
            NAMES[name],
            f"{median(speeds[name]):,.0f}",
            spread(speeds[name]),
            f"{median(speeds[name]) / median(speeds['opennmt']):.2f}",
            f"{bleu[name]:.2f}",
            f"{words[name]:.1f}",
            f"{median(start_ups[name]):.2f}",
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
        f"of a loaded Translator. {same}",
    )
