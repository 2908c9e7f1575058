"""Each feature through each interface, on a few sentences and on many."""

import json
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from html import escape
from pathlib import Path
from statistics import median

import docx
import requests

from benchmarking.measuring import print_table, run
from benchmarking.serving import server
from benchmarking.workspace import LANGUAGES, NMT, Workspace, read_lines, write_lines
from nmt.batching import chunks

FEW = 10
_WORD = re.compile(r" (\w{4,}) ")
INTERFACES = ["command", "Python", "server", "ONNX"]
TRANSLATE = """
import sys, nmt
model, path, fast = sys.argv[1:]
nmt.Translator.load(model, fast=fast == "True").translate(open(path, encoding="utf-8").read().splitlines())
"""

Case = Callable[[], float]  # gives its seconds


def measure(work: Workspace, model: Path, sides: list[Path], many: int) -> None:
    onnx = work.folder / "onnx"
    run([*NMT, "export", model, "-o", onnx, "--format", "onnx", "--force"], work.log("export"))
    sources, targets = (read_lines(side)[:many] for side in sides)
    with server(work, model) as (_, port):
        sizes = [_cases(work, model, onnx, port, sources[:size], targets[:size]) for size in (FEW, many)]
        rows = []
        for feature in sizes[0]:
            cells = [
                " / ".join(_median(cases[feature][way], work.rounds) for cases in sizes)
                if way in sizes[0][feature]
                else ""
                for way in INTERFACES
            ]
            rows.append([feature, *cells])
            print(*rows[-1], file=sys.stderr, sep="\t")
    note = f"Seconds for {FEW} / {many:,} sentences or steps: of the whole process, or of requests to a running server."
    print_table(["", *INTERFACES], rows, work.threads, note)


def _median(case: Case, rounds: int) -> str:
    return f"{median(case() for _ in range(rounds)):.1f}"


def _cases(
    work: Workspace, model: Path, onnx: Path, port: int, sources: list[str], targets: list[str]
) -> dict[str, dict[str, Case]]:
    folder = work.folder / f"interfaces-{len(sources)}"
    folder.mkdir(exist_ok=True)
    files = _write_documents(folder, sources)
    text, pairs, out = files.pop("text"), folder / "pairs", folder / "out"
    write_lines(folder / "pairs.de", targets)
    memory = work.corpus.folder / "train"

    def process(*words: object) -> Case:
        return lambda: run(words, work.log("interfaces")).seconds

    def function(name: str, *arguments: object, **keywords: object) -> Case:
        given = json.loads(json.dumps([arguments, keywords], default=str))
        return process(sys.executable, "-c", f"import nmt; nmt.{name}(*{given[0]}, **{given[1]})")

    def both(command: str, *words: object) -> dict[str, Case]:
        return {
            "command": process(*NMT, command, model, *words),
            "ONNX": process(*NMT, command, onnx, *words),
        }

    cases = {
        "Text": both("translate", text)
        | {
            "Python": process(sys.executable, "-c", TRANSLATE, model, text, False),
            "server": partial(_request, port, sources, "text"),
        },
        "Text, `--fast`": both("translate", text, "--fast")
        | {"Python": process(sys.executable, "-c", TRANSLATE, model, text, True)},
        "Text, with a memory": both("translate", text, "--memory", memory),
        **{name: both("translate", path) for name, path in files.items()},
        "`evaluate`": both("evaluate", "--test", pairs) | {"Python": function("evaluate", model, test=pairs)},
        "`score`": both("score", pairs),
        "`align`": {"command": process(*NMT, "align", model, pairs)},
        "`prepare`": {
            "command": process(*NMT, "prepare", pairs, *LANGUAGES, "--out", out, "--force"),
            "Python": function("prepare", pairs, src="en", tgt="de", out=out, force=True),
        },
    }
    cases["HTML"]["server"] = partial(_request, port, _paragraphs(sources), "html")
    cases["Word"] = both("translate", files["Word"], "-o", folder / "out.docx")
    settings = {"training.max_steps": max(FEW, len(sources) // 10), "validation.enabled": "false"}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    data, trained = work.corpus.folder, folder / "run"
    cases["`train`, a step for ten"] = {
        "command": process(
            *NMT, "train", "--config=luong_general", "--data", data, "--out", trained, "--force", *flags
        ),
        "Python": function("train", "luong_general", data=data, out=trained, force=True, set=settings),
    }
    return cases


def _write_documents(folder: Path, lines: list[str]) -> dict[str, Path]:
    """The same sentences in each format, with one bold word in HTML and Markdown."""
    quoted = [json.dumps(line, ensure_ascii=False) for line in lines]
    times = [time.strftime("%H:%M:%S,000", time.gmtime(9 * number)) for number in range(len(lines) + 1)]
    units = [
        f'<trans-unit id="{n}"><source>{escape(line)}</source></trans-unit>' for n, line in enumerate(lines)
    ]
    contents = {
        ("text", "pairs.en"): lines,
        ("HTML", "a.html"): _paragraphs(lines),
        ("Markdown", "a.md"): [_WORD.sub(r" **\1** ", line, count=1) + "\n" for line in lines],
        ("JSON", "a.json"): [json.dumps(dict(enumerate(lines)))],
        ("PO", "a.po"): [f'msgctxt "{n}"\nmsgid {line}\nmsgstr ""\n' for n, line in enumerate(quoted)],
        ("XLIFF", "a.xlf"): [
            '<xliff version="1.2"><file source-language="en"><body>',
            *units,
            "</body></file></xliff>",
        ],
        ("Subtitles", "a.srt"): [
            f"{n + 1}\n{times[n]} --> {times[n + 1]}\n{line}\n" for n, line in enumerate(lines)
        ],
    }
    files = {name: write_lines(folder / file, rows) for (name, file), rows in contents.items()}
    document = docx.Document()
    for line in lines:
        document.add_paragraph(line)
    document.save(str(folder / "a.docx"))
    return files | {"Word": folder / "a.docx"}


def _paragraphs(lines: list[str]) -> list[str]:
    return ["<p>" + _WORD.sub(r" <b>\1</b> ", escape(line), count=1) + "</p>" for line in lines]


def _request(port: int, texts: list[str], form: str) -> float:
    began = time.perf_counter()
    for part in chunks(texts, 1000, len, 45_000):  # the server's limits
        fields = {"q": part, "source": "en", "target": "de", "format": form}
        requests.post(f"http://127.0.0.1:{port}/translate", json=fields).raise_for_status()
    return time.perf_counter() - began
