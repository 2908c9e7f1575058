"""x W^T + b for a fixed W, in floating point or in int8."""

import logging
import warnings
from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor

from nmt.errors import NmtError

logger = logging.getLogger(__name__)

Linear = Callable[[Tensor], Tensor]  # [R, inputs] -> a new [R, outputs]
# (int8 weights [outputs, inputs], their rows' scales, bias) -> a product that rounds x in [-1, 1] to 1/127ths
Kernel = Callable[[Tensor, Tensor, Tensor | None], Linear]

_USUAL_ROWS = 256
_FEW_ROWS = 16  # for so few, a call of oneDNN costs more than it saves
_INPUT_LEVELS, _ZERO = 127, 128
_WEIGHT_LEVELS = 63  # 7 bits: without VNNI, a CPU adds two products of bytes in 16 bits, and would saturate


class FloatKernels:
    # int8 rounds its inputs, which would turn last-bit differences between batch shapes into other
    # translations. So beside it, the few other products are made exactly, or in float64.
    batch_invariant = False

    def make(self, weight: Tensor, bias: Tensor | None = None, *, bounded: bool = False) -> Linear:
        """`bounded` promises that every input lies in [-1, 1]."""
        transposed = weight.detach().T.contiguous()

        def plain(inputs: Tensor) -> Tensor:
            return inputs @ transposed if bias is None else torch.addmm(bias, inputs, transposed)

        has_onednn = torch.backends.mkldnn.is_available() and torch.backends.mkldnn.enabled
        if not (weight.is_cpu and weight.dtype == torch.float32 and _has_avx() and has_onednn):
            return plain
        # Laid out once for oneDNN, as torch.compile does; MKL would do that again at every step.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _USUAL_ROWS)

        def product(inputs: Tensor) -> Tensor:
            if inputs.shape[0] <= _FEW_ROWS:
                return plain(inputs)
            return torch.ops.mkldnn._linear_pointwise(inputs, packed, bias, "none", [], "")

        return product


class Int8Kernels(FloatKernels):
    """A scale for each row of the weights and each row of the inputs, never one for the batch."""

    batch_invariant = True

    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel

    def make(self, weight: Tensor, bias: Tensor | None = None, *, bounded: bool = False) -> Linear:
        scales = _largest(weight.detach()) / _WEIGHT_LEVELS
        rounded = (weight.detach() / scales).round().to(torch.int8).contiguous()
        if bounded:
            return self.kernel(rounded, scales[:, 0], bias)
        multiply = self.kernel(rounded, scales[:, 0], None)

        def product(inputs: Tensor) -> Tensor:
            largest = _largest(inputs)
            outputs = multiply(inputs / largest)
            return (
                outputs.mul_(largest) if bias is None else torch.addcmul(bias, outputs, largest, out=outputs)
            )

        return product


def _largest(rows: Tensor) -> Tensor:
    return rows.abs().amax(dim=1, keepdim=True).clamp_(min=1e-20)


def _fbgemm(weights: Tensor, scales: Tensor, bias: Tensor | None) -> Linear:
    zeros = torch.zeros(len(weights), dtype=torch.int64)
    with warnings.catch_warnings(action="ignore"):  # deprecated: once it is gone, the next kernel is taken
        quantised = torch._make_per_channel_quantized_tensor(weights, scales.double(), zeros, 0)
        packed = torch.ops.quantized.linear_prepack(quantised, bias)
    linear = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32
    return lambda inputs: linear(inputs, 1 / _INPUT_LEVELS, _ZERO, packed)


def _onednn(weights: Tensor, scales: Tensor, bias: Tensor | None) -> Linear:
    packed, zeros = (
        torch.ops.onednn.qlinear_prepack(weights, None),
        torch.zeros(len(weights), dtype=torch.int64),
    )
    operands = (1 / _INPUT_LEVELS, _ZERO, packed, scales.contiguous(), zeros, bias)
    plain_output: tuple[object, ...] = (1.0, 0, torch.float32, "none", [], "")
    return lambda inputs: torch.ops.onednn.qlinear_pointwise(
        (inputs * _INPUT_LEVELS).add_(_ZERO + 0.5).to(torch.uint8), *operands, *plain_output
    )


# Neither is a public part of torch, so each is tried before it is trusted. The first good one is used.
KERNELS: dict[str, Kernel] = {"fbgemm": _fbgemm, "onednn": _onednn}


def choose_kernels(precision: str, device: torch.device) -> FloatKernels:
    if precision != "int8":
        return FloatKernels()
    if device.type != "cpu":
        raise NmtError("--precision int8 runs on the CPU only. Add --device cpu, or leave it out.")
    faults = []
    for name, kernel in KERNELS.items():
        if not (fault := _fault(kernel)):
            return Int8Kernels(kernel)
        faults.append(f"{name} {fault}")
    logger.warning("int8 does not pay on this CPU (%s). Using float32.", "; ".join(faults))
    return FloatKernels()


def int8_pays() -> bool:
    return not all(map(_fault, KERNELS.values()))


@cache
def _fault(kernel: Kernel) -> str | None:
    try:
        if not _has_avx():  # never by a clock, or the machine's load could change a translation
            return "lacks the instructions that make it fast"
        if not is_right(kernel):
            return "gives wrong results"
        return None if is_batch_invariant(kernel) else "rounds by the batch's size"
    except (AttributeError, RuntimeError, TypeError):
        return "is not available"


def _has_avx() -> bool:
    return torch.backends.cpu.get_cpu_capability().startswith("AVX")


def is_right(kernel: Kernel) -> bool:
    """Tried on whole numbers, with extremes that would saturate, and on one row with odd strides."""
    generator = torch.Generator().manual_seed(0)
    weights = torch.randint(-_WEIGHT_LEVELS, _WEIGHT_LEVELS + 1, (70, 100), generator=generator)
    inputs = torch.randint(-_INPUT_LEVELS, _INPUT_LEVELS + 1, (37, 100), generator=generator)
    weights[0], weights[1], inputs[0], inputs[1] = (
        _WEIGHT_LEVELS,
        -_WEIGHT_LEVELS,
        _INPUT_LEVELS,
        -_INPUT_LEVELS,
    )
    scales, bias = torch.linspace(0.01, 0.02, 70), torch.linspace(-1, 1, 70)
    product, scaled = kernel(weights.to(torch.int8), scales, bias), inputs / _INPUT_LEVELS
    return all(
        torch.allclose(product(rows), rows @ (weights.T * scales) + bias, atol=1e-3)
        for rows in (scaled, scaled[2:3], scaled[3, :, None].clone().T)
    )


def is_batch_invariant(kernel: Kernel) -> bool:
    """On a CPU with AMX, oneDNN rounds one row otherwise than several."""
    generator = torch.Generator().manual_seed(0)
    weight, inputs = torch.randn(70, 100, generator=generator), torch.randn(37, 100, generator=generator)
    product = Int8Kernels(kernel).make(weight)
    together = product(inputs)
    return all(torch.equal(product(inputs[:rows]), together[:rows]) for rows in (1, 3))
