"""One update of the weights, on any device: add up the gradients, clip them, descend, and average.

Every number that changes from step to step is a tensor, and with a fused optimiser nothing is read back. So a GPU is
never waited for.
"""

import copy
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from nmt.backends.weights import set_weights, weights_of
from nmt.config import Config
from nmt.errors import explaining_lack_of_memory
from nmt.model import Seq2Seq
from nmt.model.dropout import DeviceRng, DropoutRng
from nmt.model.state import is_card
from nmt.training.data.epochs import StepBatches
from nmt.training.data.packing import MicroBatch
from nmt.training.engine import Engine
from nmt.training.optimizer import build_optimizer
from nmt.training.precision import choose_precision
from nmt.training.ranks import Ranks

# float16 needs its loss scaled up. The scale is halved at an overflow, and doubled after so many steps without one.
FIRST_LOSS_SCALE, STEPS_TO_GROW = 2.0**12, 2000


class Tally(NamedTuple):
    """Sums over some updates, and over all ranks. A skipped update adds to the last alone."""

    loss: float
    tokens: float
    skipped: float


class Update:
    def __init__(
        self, network: Seq2Seq, config: Config, engine: Engine, ranks: Ranks, state: dict[str, Any] | None
    ) -> None:
        """With the `state` of a checkpoint, the network must already hold its averaged weights."""
        self.network, self.config, self.engine, self.ranks = network, config, engine, ranks
        device = self.device = network.device
        self.parameters = list(network.parameters())
        self.weight_count = sum(parameter.numel() for parameter in self.parameters)
        self.optimizer: Any = build_optimizer(network, config.optimizer)
        self.is_fused = bool(self.optimizer.defaults.get("fused"))
        earlier = state["precision"] if state else None
        self.precision = choose_precision(config.training.precision, network, engine.is_fast, earlier)
        self.scales_loss = self.precision == "float16"
        # The weights that are validated and saved for translation: a moving average, or the network itself.
        self.averaged = network
        if config.training.ema_decay:  # .to() lays a copied RNN's weights out for cuDNN again
            self.averaged = copy.deepcopy(network).requires_grad_(False).to(device)

        # A lone CPU saves two passes over the weights by taking autograd's new tensors at each step.
        self.keeps_gradients = engine.pads or ranks.count > 1
        if self.keeps_gradients:
            for parameter in self.parameters:
                parameter.grad = torch.zeros_like(parameter)
        self.numbers = torch.zeros(3 + len(self.optimizer.param_groups), device=device)
        self.loss_weight, self.tokens, self.averaging, *self.rates = self.numbers
        self.loss = torch.zeros((), device=device)  # of this update
        self.loss_scale = torch.full((), FIRST_LOSS_SCALE if self.scales_loss else 1.0, device=device)
        self.steps_at_scale = torch.zeros((), dtype=torch.int32, device=device)
        self.skipped_in_a_row = torch.zeros((), device=device)
        self.gradient_norm = torch.zeros(
            (), device=device
        )  # of the latest update that counted, before clipping
        self._tally = torch.zeros(len(Tally._fields), device=device)
        if state:
            self._restore(state)

    def __call__(self, work: StepBatches, step: int, rate: float, teacher_forcing: float) -> None:
        """`step` is how many updates came before."""
        with self._explaining_lack_of_memory():
            self._set_numbers(work, step, rate)
            for micro_batch in work.micro_batches:
                if self.engine.pads:
                    DeviceRng(micro_batch.seed).seed_device(self.device)
                self.add_gradients(micro_batch, teacher_forcing)
            self.ranks.add_up([self.loss, *self.gradients])
            self.descend()

    def _set_numbers(self, work: StepBatches, step: int, rate: float) -> None:
        training = self.config.training
        divisor = {"token": work.tokens, "sentence": work.sentences, "batch": 1}[training.loss_per]
        # A young average forgets faster, or it would remember the random start for too long.
        decay = min(training.ema_decay, (1 + step) / (10 + step))
        rates = [rate * group["rate_factor"] for group in self.optimizer.param_groups]
        numbers = torch.tensor([1 / divisor, work.tokens, 1 - decay, *rates], pin_memory=self.loss.is_cuda)
        self.numbers.copy_(numbers, non_blocking=is_card(self.device))

    def add_gradients(self, micro_batch: MicroBatch, teacher_forcing: float) -> None:
        loss = self.summed_loss(micro_batch.to(self.device), teacher_forcing)
        weighted = loss * self.loss_weight * self.loss_scale
        if self.keeps_gradients:
            # They are added last of all, so a pass that fails half way can be made again.
            found = torch.autograd.grad(weighted, self.parameters, materialize_grads=True)
            torch._foreach_add_(self.gradients, [each.contiguous() for each in found])
        else:
            weighted.backward()
        self.loss += loss.detach()

    def summed_loss(self, micro_batch: MicroBatch, teacher_forcing: float) -> Tensor:
        rng = DeviceRng(micro_batch.seed) if self.engine.pads else DropoutRng(micro_batch.seed)
        smoothing, is_mixed = self.config.training.label_smoothing, self.precision != "float32"
        with torch.autocast(self.device.type, getattr(torch, self.precision) if is_mixed else None, is_mixed):
            return self.engine.summed_loss(
                self.network, micro_batch.batch, micro_batch.softmax, smoothing, rng, teacher_forcing
            )

    @property
    def gradients(self) -> list[Tensor]:
        return [parameter.grad for parameter in self.parameters if parameter.grad is not None]

    @torch.no_grad()
    def descend(self) -> None:
        norm = nn.utils.get_total_norm(self.gradients) / self.loss_scale
        skipped = (~(norm + self.loss).isfinite()).float()
        clipping = (norm / (self.config.optimizer.clip_norm or torch.inf)).clamp(min=1)
        self._step_optimizer(self.loss_scale * clipping, skipped)
        if self.scales_loss:
            torch._amp_update_scale_(self.loss_scale, self.steps_at_scale, skipped, 2.0, 0.5, STEPS_TO_GROW)
        if self.averaged is not self.network:
            for average, latest in zip(self.averaged.parameters(), self.parameters, strict=True):
                average.lerp_(latest, self.averaging)

        self.skipped_in_a_row.add_(1).mul_(skipped)
        self.gradient_norm.copy_(torch.where(skipped > 0, self.gradient_norm, norm))
        counted = torch.where(skipped > 0, 0, self.loss)
        self._tally += torch.stack([counted, (1 - skipped) * self.tokens, skipped])
        self._clear_gradients()

    def _step_optimizer(self, divisor: Tensor, skipped: Tensor) -> None:
        for group, rate in zip(self.optimizer.param_groups, self.rates, strict=True):
            group["lr"] = rate if self.is_fused else float(rate)
        if self.is_fused:  # it divides and skips by these, as it does for GradScaler, on the device
            self.optimizer.grad_scale, self.optimizer.found_inf = divisor, skipped
            self.optimizer.step()
        elif not skipped:
            torch._foreach_div_(self.gradients, divisor)
            self.optimizer.step()

    def _clear_gradients(self) -> None:
        self.loss.zero_()
        if self.keeps_gradients:
            torch._foreach_zero_(self.gradients)
        else:
            self.optimizer.zero_grad()

    def take_tally(self) -> Tally:
        """Since it was last taken. This waits for a GPU."""
        tally = Tally(*self._tally.tolist())
        self._tally.zero_()
        return tally

    def rehearse(self, micro_batches: Sequence[MicroBatch], teacher_forcing: float) -> None:
        """Passes whose gradients are thrown away, to meet a lack of memory in the first seconds."""
        with self._explaining_lack_of_memory():
            # Stand-ins for what a real step also holds: summed gradients, and a new optimiser's state.
            copies = (not self.keeps_gradients) + (0 if self.optimizer.state else 2)
            ballast = [torch.empty_like(weights) for weights in self.parameters for _ in range(copies)]
            for micro_batch in micro_batches:
                self.add_gradients(micro_batch, teacher_forcing)
                self._clear_gradients()
            del ballast

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds beside the averaged weights."""
        scaler = {"scale": float(self.loss_scale), "_growth_tracker": int(self.steps_at_scale)}
        return {
            "optimizer": self.optimizer.state_dict()["state"],
            "precision": self.precision,
            "scaler": scaler if self.scales_loss else {},
            "raw_weights": None if self.averaged is self.network else weights_of(self.network),
            "skipped_in_a_row": int(self.skipped_in_a_row),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        """Hyperparameters stay the config's."""
        if state["raw_weights"] is not None:
            set_weights(self.network, state["raw_weights"])
        groups = self.optimizer.state_dict()["param_groups"]
        self.optimizer.load_state_dict({"state": state["optimizer"], "param_groups": groups})
        if state["scaler"] and self.scales_loss:
            self.loss_scale.fill_(state["scaler"]["scale"])
            self.steps_at_scale.fill_(state["scaler"]["_growth_tracker"])
        self.skipped_in_a_row.fill_(state["skipped_in_a_row"])

    def _explaining_lack_of_memory(self) -> AbstractContextManager[None]:
        key = "batch_sentences" if self.config.training.batch_sentences else "batch_tokens"
        return explaining_lack_of_memory(
            f"{self.device} has too little memory for a batch. Lower training.{key} (and raise "
            "training.accumulate to keep the size of a step), or lower training.max_length."
        )
