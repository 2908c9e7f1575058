"""Which code computes the loss, and in what precision."""

import torch
from torch import Tensor, nn

from nmt.config.schema import TrainingConfig
from nmt.errors import NmtError
from nmt.fast import loss as fast
from nmt.model import Seq2Seq
from nmt.model import loss as reference
from nmt.training.data import Piece
from nmt.training.schedule import teacher_forcing


class Engine(nn.Module):
    """A module, so that DistributedDataParallel can wrap it."""

    def __init__(self, network: Seq2Seq, config: TrainingConfig) -> None:
        super().__init__()
        self.network, self.smoothing = network, config.label_smoothing
        self.dtype = _choose_dtype(config.precision, network.device)
        obstacle = fast.unsupported(network)
        if min(teacher_forcing(config, 0), teacher_forcing(config, 1)) < 1:
            obstacle = "scheduled sampling needs each step's prediction before the next step"
        if obstacle and config.engine == "fast":
            raise NmtError(f"training.engine: 'fast' cannot be used: {obstacle}. Use 'auto'.")
        self.is_fast = config.engine != "reference" and not obstacle
        reason = f", because {obstacle}" if obstacle and config.engine == "auto" else ""
        self.description = f"{'fast' if self.is_fast else 'reference'}{reason}"

    def forward(self, piece: Piece, forcing: float) -> Tensor:
        device = self.network.device
        arguments = (
            self.network,
            piece.batch.to(device),
            piece.softmax.to(device),
            self.smoothing,
            piece.noise,
        )
        mixed = self.dtype != torch.float32
        with torch.autocast(device.type, self.dtype if mixed else None, enabled=mixed):
            return (
                fast.summed_loss(*arguments) if self.is_fast else reference.summed_loss(*arguments, forcing)
            )


def _choose_dtype(precision: str, device: torch.device) -> torch.dtype:
    native_bfloat16 = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    if precision == "auto":
        return (
            torch.float32 if device.type != "cuda" else torch.bfloat16 if native_bfloat16 else torch.float16
        )
    if precision == "bfloat16" and device.type == "cuda" and not native_bfloat16:
        raise NmtError("training.precision: this GPU has no bfloat16. Use 'float16' or 'auto'.")
    return getattr(torch, precision)
