"""The server under load, and under a long mixture of good and bad requests."""

import asyncio
import json
import random
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from benchmarking.measuring import MEBIBYTE, failure, print_table
from benchmarking.workspace import NMT, Workspace


@contextmanager
def server(work: Workspace, model: Path) -> Iterator[tuple[psutil.Process, int]]:
    command, log = (
        [*NMT, "serve", str(model), "--port", "0", "--threads", str(work.threads)],
        work.log("serve"),
    )
    with log.open("wb") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            while not (found := re.search(r"Serving at .*:(\d+)\n", log.read_text("utf-8"))):
                if process.poll() is not None:
                    raise failure("nmt serve", log)
                time.sleep(0.1)
            yield psutil.Process(process.pid), int(found[1])
        finally:
            process.terminate()


def request(fields: object, route: str = "/translate") -> bytes:
    body = fields if isinstance(fields, bytes) else json.dumps(fields).encode()
    head = f"POST {route} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


async def client(
    port: int, requests: Iterator[bytes], seconds: float, pause: float = 0
) -> list[tuple[int, float]]:
    """Each answer's status and latency. Bare sockets, since the clients share the cores with the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    found, end = [], time.perf_counter() + seconds
    while (began := time.perf_counter()) < end:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        found.append((int(head.split()[1]), time.perf_counter() - began))
        await asyncio.sleep(pause)
    writer.close()
    return found


def drawn(work: Workspace, seed: int, lines: int = 1) -> Iterator[bytes]:
    choices = random.Random(seed).choices
    while True:
        yield request({"q": "\n".join(choices(work.valid_sources, k=lines)), "source": "en", "target": "de"})


def load(work: Workspace, model: Path, seconds: float) -> None:
    async def run(port: int, clients: int, long: int) -> list[tuple[int, float]]:
        sizes = [1] * clients + [500] * long
        found = await asyncio.gather(
            *(client(port, drawn(work, *each), seconds) for each in enumerate(sizes))
        )
        return [answer for answers in found[:clients] for answer in answers]

    cases = {"1 client": (1, 0), "32 clients": (32, 0), "1 client, beside one that sends 500 lines": (1, 1)}
    answers: dict[str, list[tuple[int, float]]] = {name: [] for name in cases}
    with server(work, model) as (_, port):
        for _ in range(work.rounds):
            for name, case in cases.items():
                answers[name] += asyncio.run(run(port, *case))
    rows = []
    for name, found in answers.items():
        statuses, latencies = np.array(found).T
        # Each client always has one request in hand, so the rate is clients / mean latency.
        figures = [
            cases[name][0] / latencies.mean(),
            *np.percentile(1000 * latencies, [50, 99]),
            sum(statuses != 200),
        ]
        rows.append([name, *(f"{figure:,.0f}" for figure in figures)])
    note = f"One sentence a request; {work.rounds} rounds of {seconds:g} s each, in turn."
    print_table(["", "sentences/s", "median, ms", "99th percentile, ms", "errors"], rows, work.threads, note)


def mixed(work: Workspace, seed: int) -> Iterator[bytes]:
    chance = random.Random(seed)
    while True:
        text = chance.choice(work.valid_sources)
        noise = "".join(chr(chance.randrange(chance.choice([0x80, 0x3000, 0x1FB00]))) for _ in range(20))
        good = {"q": text, "source": "en", "target": "de"}
        changes = [
            {},
            {"q": [text, noise, ""], "alternatives": 3, "source": "auto"},
            {"q": f"<p>{text} <b>{noise}</b>", "format": "html"},
            {"q": f"{text.upper()} [X{chance.randrange(99)}X] {chance.random()}"},
            {"q": text * chance.choice([1] * 20 + [20, 5000])},
            {
                chance.choice([*good, "format", "model", "alternatives"]): chance.choice(
                    [noise, -1, [[]], {"a": 1}]
                )
            },
            {"q": "<![" + noise, "format": "html"},
        ]
        fields = chance.choice([*(good | change for change in changes), chance.randbytes(200)])
        yield request(fields, chance.choice(["/translate"] * 6 + ["/detect", "/", "/missing"]))


def soak(work: Workspace, model: Path, minutes: int) -> None:
    async def minute(port: int, number: int) -> Counter[int]:
        with suppress(ConnectionError):  # one client hangs up halfway
            _, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(request(b"{" * 100)[:-50])
            writer.close()
        found = await asyncio.gather(
            *(client(port, mixed(work, 4 * number + n), 60, pause=0.3) for n in range(4))
        )
        return Counter(status for answers in found for status, _ in answers)

    rows = []
    with server(work, model) as (process, port):
        for number in range(minutes):
            statuses = dict(sorted(asyncio.run(minute(port, number)).items()))
            rows.append([str(number + 1), str(statuses), f"{process.memory_info().rss / MEBIBYTE:.0f}"])
    print_table(["minute", "answers by status", "resident MiB"], rows, work.threads, "Four clients.")
