"""One training step: gradients, clipping, the update and the moving average. On a GPU it never waits."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nmt.checkpoint import set_weights, weights_of
from nmt.config import Config
from nmt.errors import NmtError
from nmt.model import Seq2Seq
from nmt.training.data import Piece, StepWork
from nmt.training.engine import Engine
from nmt.training.optimizer import build_optimizer
from nmt.training.ranks import Ranks


class Learner:
    def __init__(self, network: Seq2Seq, config: Config, ranks: Ranks) -> None:
        self.network, self.config, self.ranks = network, config, ranks
        self.parameters = list(network.parameters())
        self.engine = Engine(network, config.training)
        self.shared_engine: nn.Module = self.engine
        self.optimizer = build_optimizer(network, config.optimizer)
        self.scaler = torch.amp.GradScaler(
            ranks.device.type, init_scale=2.0**12, enabled=self.engine.dtype == torch.float16
        )
        # The weights that are validated and saved for translation.
        self.published = network
        if config.training.ema_decay:  # .to() lays a copied RNN's weights out for cuDNN again
            self.published = copy.deepcopy(network).requires_grad_(False).to(ranks.device)
        self.skipped_in_a_row = torch.zeros((), device=ranks.device)

    def rehearse(self, piece: Piece) -> None:
        """A pass whose gradients are thrown away, to meet a lack of memory in the first seconds."""
        with self._explaining_lack_of_memory():
            # Stand-ins for what a real step also holds: summed gradients, and a new optimiser's state.
            copies = 1 if self.optimizer.state else 3
            ballast = [torch.empty_like(weights) for weights in self.parameters for _ in range(copies)]
            self.engine(piece, 1.0).backward()
            del ballast
        self.optimizer.zero_grad()

    def share_gradients(self) -> None:
        if self.ranks.count == 1:
            return
        # torch 2.13 deprecates broadcast_buffers for an argument that 2.11 lacks.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self.shared_engine = DistributedDataParallel(
                self.engine,
                broadcast_buffers=False,
                gradient_as_bucket_view=True,
                # Without attention nothing reads the annotations, so their norm and shortcut get no gradient.
                find_unused_parameters=not self.config.model.attends,
            )

    def step(self, work: StepWork, number: int, learning_rate: float, forcing: float) -> Tensor:
        """Gives this rank's summed loss, the tokens that counted and the updates skipped, as one tensor."""
        with self._explaining_lack_of_memory():
            loss = self._accumulate(work, forcing)
            skipped = self._update(learning_rate)
        self.skipped_in_a_row.add_(1).mul_(skipped)
        if self.published is not self.network:
            # A young average forgets faster, or it would remember the random start for too long.
            decay = min(self.config.training.ema_decay, (1 + number) / (10 + number))
            with torch.no_grad():
                torch._foreach_lerp_(list(self.published.parameters()), self.parameters, 1 - decay)  # type: ignore[arg-type]
        return torch.stack([torch.where(skipped > 0, 0, loss), (1 - skipped) * work.tokens, skipped])

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds beside the published weights."""
        return {
            "optimizer": self.optimizer.state_dict()["state"],
            "scaler": self.scaler.state_dict(),
            "raw_weights": None if self.published is self.network else weights_of(self.network),
            "skipped_in_a_row": int(self.skipped_in_a_row),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """The networks must already hold the published weights. Hyperparameters stay the config's."""
        if state["raw_weights"] is not None:
            set_weights(self.network, state["raw_weights"])
        groups = self.optimizer.state_dict()["param_groups"]
        self.optimizer.load_state_dict({"state": state["optimizer"], "param_groups": groups})
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        self.skipped_in_a_row.fill_(state["skipped_in_a_row"])

    def _accumulate(self, work: StepWork, forcing: float) -> Tensor:
        divisor = {"token": work.tokens, "sentence": work.sentences, "batch": 1}[
            self.config.training.loss_per
        ]
        scale = self.ranks.count / divisor  # the ranks' gradients are averaged, and we want their sum
        total = torch.zeros((), device=self.ranks.device)
        for piece in work.pieces:
            waits = isinstance(self.shared_engine, DistributedDataParallel) and piece is not work.pieces[-1]
            with self.shared_engine.no_sync() if waits else nullcontext():  # type: ignore[operator]
                loss = self.shared_engine(piece, forcing) * piece.counts
                # 0 * loss is NaN if the loss is not finite. That spoils the gradient, so all ranks skip.
                self.scaler.scale(loss * (scale + 0 * loss.detach())).backward()
            total += loss.detach()
        return total

    def _update(self, learning_rate: float) -> Tensor:
        """Gives 1 if the update was skipped, else 0."""
        optimizer: Any = self.optimizer
        for group in optimizer.param_groups:
            group["lr"] = learning_rate * group["rate_factor"]
        self.scaler.unscale_(optimizer)
        gradients = [parameter.grad for parameter in self.parameters if parameter.grad is not None]
        norm = nn.utils.get_total_norm(gradients, foreach=self.ranks.device.type != "mps")
        skipped = (~norm.isfinite()).float()
        shrink = (norm / (self.config.optimizer.clip_norm or torch.inf)).clamp(min=1)
        if optimizer.defaults.get("fused"):
            # A fused optimiser divides and skips by these, as it does for GradScaler, on the device.
            optimizer.grad_scale, optimizer.found_inf = shrink, skipped
            optimizer.step()
        elif not skipped:
            torch._foreach_div_(gradients, shrink)
            optimizer.step()
        self.scaler.update()
        optimizer.zero_grad()
        return skipped

    @contextmanager
    def _explaining_lack_of_memory(self) -> Iterator[None]:
        try:
            yield
        except (RuntimeError, MemoryError) as error:
            if not is_lack_of_memory(error):
                raise
            key = "batch_sentences" if self.config.training.batch_sentences else "batch_tokens"
            raise NmtError(
                f"{self.ranks.device} has too little memory for a batch. Lower training.{key} (and raise "
                "training.accumulate to keep the size of a step), or lower training.max_length."
            ) from None


def is_lack_of_memory(error: BaseException) -> bool:
    return isinstance(error, MemoryError) or any(
        s in str(error) for s in ("out of memory", "allocate memory")
    )
