"""A student's speed, size and latency, beside OpenNMT-py's RNN and a Transformer in CTranslate2."""

import sys
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

from benchmarking import peers
from benchmarking.measuring import Usage, print_table, probe, run, say, spread
from benchmarking.training import trained
from benchmarking.workspace import BEAM, NMT, Workspace, read_lines, write_lines
from nmt.text import normalize

YARDSTICK = f"OpenNMT-py, beam {BEAM}"


def exported(work: Workspace, model: Path, kind: str) -> Path:
    folder = work.folder / f"small-{kind}"
    run([*NMT, "export", model, "-o", folder, "--format", kind, "--force"], work.log("export"))
    return folder


def with_ctranslate2(work: Workspace, folder: Path, kind: str, sources: list[str]) -> tuple[list[str], Usage]:
    source = write_lines(work.folder / "ctranslate2-input.txt", map(normalize, sources))
    output, program = work.folder / "ctranslate2-output.txt", Path(__file__).with_name("ctranslate2_probe.py")
    usage = run([sys.executable, "-P", program, folder, source, output, kind], work.log("ctranslate2"))
    return read_lines(output), usage


def compare(work: Workspace, student: Path, transformer: Path, lines: int, peer_lines: int) -> None:
    plain, onnx = (exported(work, student, kind) for kind in ("safetensors", "onnx"))
    converted, opennmt = exported(work, transformer, "ctranslate2"), trained(work, "opennmt")
    # Copies of a line would end together and flatter a batch, so they lie far apart.
    sources = list(islice(cycle(work.valid_sources + read_lines(work.corpus.folder / "train.en")), lines))
    contestants = {
        YARDSTICK: partial(peers.translate_with_opennmt, work, opennmt),
        "OpenNMT-py, greedy": partial(peers.translate_with_opennmt, work, opennmt, beam=1),
        "student": partial(work.translate, plain),
        "student, --fast": lambda text: work.translate(plain, text, "--fast"),
        "student, ONNX": partial(work.translate, onnx),
        "CTranslate2, int8": partial(with_ctranslate2, work, converted, "int8"),
    }
    speeds: dict[str, list[float]] = {name: [] for name in contestants}
    bleu = {}
    for _ in range(work.rounds):
        for name, translate in contestants.items():
            is_peer = name.startswith("OpenNMT")
            start_up = translate(sources[:1])[1].seconds if is_peer else 0
            translations, usage = translate(sources[:peer_lines] if is_peer else sources)
            speeds[name].append(len(translations) / (usage.seconds - start_up))
            bleu[name] = work.valid_bleu(translations)
            say(f"{name}: {speeds[name][-1]:,.0f} lines/s in {usage.seconds:.0f} s, BLEU {bleu[name]:.2f}")

    rows = [
        [
            name,
            f"{median(own):,.0f}",
            spread(own),
            f"{median(own) / median(speeds[YARDSTICK]):.1f}",
            f"{bleu[name]:.2f}",
        ]
        for name, own in speeds.items()
    ]
    method = f"The whole process on {lines:,} lines; OpenNMT-py on {peer_lines:,}, less its start-up."
    print_table(["", "lines/s", "range", "x OpenNMT-py", "BLEU"], rows, work.threads, method)
    show_size_and_latency(work, plain)
    show_size_and_latency(work, onnx)
    show_agreement(work, transformer, converted)


def show_size_and_latency(work: Workspace, folder: Path) -> None:
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    sources = write_lines(work.folder / "nmt-input.txt", work.valid_sources)
    seconds = probe(work.log("latency"), "latency", folder, sources, "float32")
    print(f"{folder.name}: {size / 1e6:.1f} MB, and {1000 * seconds:.1f} ms for one sentence.")


def show_agreement(work: Workspace, transformer: Path, converted: Path) -> None:
    expected, _ = work.translate(transformer, work.valid_sources, "--verbatim", "--beam", "1")
    found, _ = with_ctranslate2(work, converted, "float32", work.valid_sources)
    same = sum(map(str.__eq__, expected, found))
    print(
        f"CTranslate2 in float32: {same:,} of {len(found):,} lines are nmt's, at BLEU {work.valid_bleu(found):.2f}."
    )
