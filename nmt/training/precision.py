"""The precision that a run trains in. It goes by the hardware's features and never by a clock, so runs repeat."""

import torch

from nmt.errors import NmtError
from nmt.model import Seq2Seq

LEAST_WIDTH_FOR_BFLOAT16 = 256  # on a CPU: the narrowest model for which a gain has been measured


def choose_precision(asked: str, network: Seq2Seq, is_fast: bool, earlier: str | None) -> str:
    """`earlier` is what a resumed run trained in. `auto` keeps that where the hardware has it."""
    native = _native_precisions(network.device)
    if asked == "bfloat16" and network.device.type == "cuda" and asked not in native:
        raise NmtError("training.precision: this GPU has no bfloat16.", "Use 'float16' or 'auto'.")
    if asked != "auto":
        return asked
    if earlier and earlier in native:
        return earlier
    if network.device.type == "cpu" and not (is_fast and _gains_on_cpu(network)):
        return "float32"
    return native[0]


def _native_precisions(device: torch.device) -> list[str]:
    """The fastest first."""
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        return ["bfloat16", "float16", "float32"] if has_bfloat16 else ["float16", "float32"]
    if device.type == "cpu" and torch.cpu._is_avx512_bf16_supported():
        return ["bfloat16", "float32"]
    return ["float32"]


def _gains_on_cpu(network: Seq2Seq) -> bool:
    """bfloat16 slows the Transformer, and has gained nothing on a CPU with AMX."""
    config = network.config
    is_wide_rnn = config.decoder != "transformer" and config.hidden_size >= LEAST_WIDTH_FOR_BFLOAT16
    return is_wide_rnn and not torch.cpu._is_amx_tile_supported()
