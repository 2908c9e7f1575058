"""The decoder's time for a target token against the source's length."""

import time
from statistics import median

import torch

from benchmarking.measuring import print_table
from benchmarking.workspace import Workspace
from nmt.backends.devices import tune_process
from nmt.config import load_config
from nmt.fast.decoders import decode
from nmt.fast.tape import Embedded
from nmt.model import Seq2Seq
from nmt.model.dropout import EVAL, DropoutRng
from nmt.model.initialise import initialise
from nmt.model.state import Encoded

CONFIGS = ["luong_general", "luong_local_m", "luong_local_p"]
SOURCE_LENGTHS = (50, 500)
SENTENCES, TARGET_STEPS, VOCABULARY = 16, 50, 100


def seconds_per_token(network: Seq2Seq, source_length: int, steps: int) -> float:
    """The fast engine's decoder, forward and back, without the encoder and the output layer."""
    source = torch.randint(4, VOCABULARY, (source_length, SENTENCES))
    with torch.no_grad():
        lengths = torch.full((SENTENCES,), source_length)
        annotations, last_states, _ = network.encoder(network.source_embedding(source), lengths, EVAL)
    encoded = Encoded(annotations.requires_grad_(), last_states, lengths)
    embedded = torch.randn(steps, SENTENCES, network.config.embedding_size, requires_grad=True)
    times = []
    for _ in range(2):  # the first warms the allocator up
        start = time.perf_counter()
        decode(network.decoder, Embedded(embedded), encoded, DropoutRng([1])).sum().backward()
        times.append(time.perf_counter() - start)
    return times[-1] / (steps * SENTENCES)


def compare(work: Workspace) -> None:
    tune_process(work.threads)
    torch.set_num_threads(work.threads)
    table = []
    for name in CONFIGS:
        network = Seq2Seq(load_config(name).model, VOCABULARY, VOCABULARY, joint=True)
        initialise(network, torch.ones(VOCABULARY))
        timings = [
            [seconds_per_token(network, size, TARGET_STEPS) for size in SOURCE_LENGTHS]
            for _ in range(work.rounds)
        ]
        short, long = map(median, zip(*timings, strict=True))
        table.append([f"`{name}`", f"{short * 1e6:.0f}", f"{long * 1e6:.0f}", f"{long / short:.2f}"])
    print_table(
        ["config", *(f"µs a token at S = {size}" for size in SOURCE_LENGTHS), "growth"],
        table,
        work.threads,
        f"The decoder forward and back, {SENTENCES} sentences of {TARGET_STEPS} steps; median of {work.rounds}.",
    )
