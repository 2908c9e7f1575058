"""The training loop, and then one update. Every rank runs them, and takes the same decisions.

On a GPU an update never waits for a result.
"""

import copy
import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from nmt.backends.weights import set_weights, weights_of
from nmt.config import Config
from nmt.config.schema import TrainingConfig
from nmt.errors import NmtError, explaining_lack_of_memory
from nmt.fast import loss as fast
from nmt.model import Seq2Seq
from nmt.model import loss as reference
from nmt.training.data import MicroBatch, StepBatches
from nmt.training.optimizer import build_optimizer, learning_rate, teacher_forcing
from nmt.training.precision import choose_precision, precision_of
from nmt.training.progress import Progress
from nmt.training.ranks import Ranks
from nmt.training.recorder import Recorder
from nmt.training.validation import DIVERGENCE_ADVICE

logger = logging.getLogger(__name__)

MOST_SKIPS_IN_A_ROW = 5
MOST_SKIPS_WITH_LOSS_SCALING = 25  # float16 overflows on purpose until it has found its scale


class Trainer:
    def __init__(
        self, network: Seq2Seq, config: Config, ranks: Ranks, state: dict[str, Any] | None = None
    ) -> None:
        """With the `state` of a checkpoint, the network must already hold its averaged weights."""
        self.network, self.config, self.ranks = network, config, ranks
        self.parameters = list(network.parameters())
        self.criterion = Criterion(network, config.training, precision_of(state, ranks.device))
        self.parallel_criterion: nn.Module = self.criterion
        self.optimizer = build_optimizer(network, config.optimizer)
        self.scaler = torch.amp.GradScaler(
            ranks.device.type, init_scale=2.0**12, enabled=self.criterion.dtype == torch.float16
        )
        # The weights that are validated and saved for translation: a moving average, or the network itself.
        self.averaged = network
        if config.training.ema_decay:  # .to() lays a copied RNN's weights out for cuDNN again
            self.averaged = copy.deepcopy(network).requires_grad_(False).to(ranks.device)
        self.skipped_in_a_row = torch.zeros((), device=ranks.device)
        if state:
            self._restore(state)

    def run(
        self,
        steps: Iterator[StepBatches],
        progress: Progress,
        recorder: Recorder | None,
        validate_every: int | None,
        stop_signal: Callable[[], int],
        until: float = 1.0,
    ) -> int | None:
        """Train until the budget or the patience ends and give 0, or until a signal and give its number.

        Gives None once the share `until` of the budget is spent, if that comes first.
        Only the main process has a `recorder`.
        """
        ranks, config = self.ranks, self.config
        tally = torch.zeros(3, device=ranks.device)  # of the results of `update`
        began = time.perf_counter() - progress.seconds
        while True:
            step_began = time.perf_counter()
            work = next(steps)
            spent = min(1.0, progress.spent(config))  # back-translation may have overrun the clock
            rate = learning_rate(config, progress.step, spent)
            tally += self.update(work, progress.step, rate, teacher_forcing(config.training, spent))
            progress.step += 1
            progress.place = (*work.after,)
            progress.target_tokens += work.tokens
            signal, progress.seconds = ranks.largest(stop_signal(), time.perf_counter() - began)

            finished = progress.spent(config) >= 1
            paused = progress.spent(config) >= until
            validate = validate_every is not None and (finished or progress.step % validate_every == 0)
            log = paused or validate or progress.step % config.training.log_every == 0
            ending = finished or bool(signal)
            save = ending or paused or validate or progress.step % config.training.checkpoint_every == 0
            # Reading a GPU's numbers makes it wait, so there it is done only when they are needed.
            if (log or save or ranks.device.type == "cpu") and self._settle(tally, progress) and not ending:
                validate = save = False  # the weights may be what is wrong, and must not displace good ones
            progress.recent_seconds += time.perf_counter() - step_began

            if recorder:
                recorder.record(progress, rate, log=log, validate=validate, save=save)
            if validate and ranks.from_main(progress.out_of_patience(config)):
                logger.info("stopping early: no gain in %d validations", progress.validations_since_best)
                return 0
            if ending:
                return 0 if finished else int(signal)
            if paused:
                return None

    def update(self, work: StepBatches, number: int, rate: float, forcing: float) -> Tensor:
        """Gives this rank's summed loss, the tokens that counted and the updates skipped, as one tensor."""
        with self._explaining_lack_of_memory():
            loss = self._backward(work, forcing)
            skipped = self._optimizer_step(rate)
        self.skipped_in_a_row.add_(1).mul_(skipped)
        if self.averaged is not self.network:
            # A young average forgets faster, or it would remember the random start for too long.
            decay = min(self.config.training.ema_decay, (1 + number) / (10 + number))
            with torch.no_grad():
                torch._foreach_lerp_(list(self.averaged.parameters()), self.parameters, 1 - decay)  # type: ignore[arg-type]
        return torch.stack([torch.where(skipped > 0, 0, loss), (1 - skipped) * work.tokens, skipped])

    def _backward(self, work: StepBatches, forcing: float) -> Tensor:
        """Add up the gradients of the micro-batches, and give their loss."""
        divisors = {"token": work.tokens, "sentence": work.sentences, "batch": 1}
        # The ranks' gradients are averaged, and we want their sum.
        scale = self.ranks.count / divisors[self.config.training.loss_per]
        total = torch.zeros((), device=self.ranks.device)
        for micro_batch in work.micro_batches:
            waits = self.ranks.count > 1 and micro_batch is not work.micro_batches[-1]
            with self.parallel_criterion.no_sync() if waits else nullcontext():  # type: ignore[operator]
                loss = self.parallel_criterion(micro_batch, forcing) * micro_batch.counts
                # 0 * loss is NaN if the loss is not finite. That spoils the gradient, so all ranks skip.
                self.scaler.scale(loss * (scale + 0 * loss.detach())).backward()
            total += loss.detach()
        return total

    def _optimizer_step(self, rate: float) -> Tensor:
        """Clip the gradient and descend it. Gives 1 if the update was skipped, else 0."""
        optimizer: Any = self.optimizer
        for group in optimizer.param_groups:
            group["lr"] = rate * group["rate_factor"]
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

    def _settle(self, tally: Tensor, progress: Progress) -> bool:
        """Move the tally into the progress. Says whether skipped updates put the weights in doubt."""
        loss, tokens, skipped = tally.tolist()
        tally.zero_()
        progress.recent_loss += self.ranks.total(loss)
        progress.recent_tokens += tokens
        if not skipped:
            return False
        in_a_row, scales = int(self.skipped_in_a_row), self.scaler.is_enabled()
        if in_a_row >= (MOST_SKIPS_WITH_LOSS_SCALING if scales else MOST_SKIPS_IN_A_ROW):
            steps = f"{in_a_row} steps in a row, up to step {progress.step}"
            raise NmtError(f"the loss or its gradient was not finite for {steps}.", DIVERGENCE_ADVICE)
        if not scales:
            logger.warning("step %d: skipped %d update: loss or gradient not finite", progress.step, skipped)
        return in_a_row > (1 if scales else 0)  # one overflow is how a loss scaler feels its way

    def dry_run(self, micro_batch: MicroBatch) -> None:
        """A pass whose gradients are thrown away, to meet a lack of memory in the first seconds."""
        with self._explaining_lack_of_memory():
            # Stand-ins for what a real step also holds: summed gradients, and a new optimiser's state.
            copies = 1 if self.optimizer.state else 3
            ballast = [torch.empty_like(weights) for weights in self.parameters for _ in range(copies)]
            self.criterion(micro_batch, 1.0).backward()
            del ballast
        self.optimizer.zero_grad()

    def share_gradients(self) -> None:
        if self.ranks.count == 1:
            return
        # torch 2.13 deprecates broadcast_buffers for an argument that 2.11 lacks.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            self.parallel_criterion = DistributedDataParallel(
                self.criterion,
                broadcast_buffers=False,
                gradient_as_bucket_view=True,
                # Without attention nothing reads the annotations, so their norm and shortcut get no gradient.
                find_unused_parameters=not self.config.model.attends,
            )

    def state(self) -> dict[str, Any]:
        """What a checkpoint holds beside the averaged weights."""
        return {
            "optimizer": self.optimizer.state_dict()["state"],
            "precision": self.criterion.precision,
            "scaler": self.scaler.state_dict(),
            "raw_weights": None if self.averaged is self.network else weights_of(self.network),
            "skipped_in_a_row": int(self.skipped_in_a_row),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        """Hyperparameters stay the config's."""
        if state["raw_weights"] is not None:
            set_weights(self.network, state["raw_weights"])
        groups = self.optimizer.state_dict()["param_groups"]
        self.optimizer.load_state_dict({"state": state["optimizer"], "param_groups": groups})
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
        self.skipped_in_a_row.fill_(state["skipped_in_a_row"])

    def _explaining_lack_of_memory(self) -> AbstractContextManager[None]:
        key = "batch_sentences" if self.config.training.batch_sentences else "batch_tokens"
        return explaining_lack_of_memory(
            f"{self.ranks.device} has too little memory for a batch. Lower training.{key} (and raise "
            "training.accumulate to keep the size of a step), or lower training.max_length."
        )


class Criterion(nn.Module):
    """A micro-batch's loss, by the chosen engine and precision. A module, for DistributedDataParallel to wrap."""

    def __init__(
        self, network: Seq2Seq, config: TrainingConfig, earlier_precision: str | None = None
    ) -> None:
        super().__init__()
        self.network, self.smoothing = network, config.label_smoothing
        obstacle = fast.unsupported(network)
        if min(teacher_forcing(config, 0), teacher_forcing(config, 1)) < 1:
            obstacle = "scheduled sampling needs each step's prediction before the next step"
        if obstacle and config.engine == "fast":
            raise NmtError(f"training.engine: 'fast' cannot be used: {obstacle}.", "Use 'auto'.")
        if network.device.type == "mps" and config.engine == "auto":
            obstacle = "mps has given wrong gradients for strided outputs (pytorch#175188)"
        self.is_fast = config.engine != "reference" and not obstacle
        self.description = "fast" if self.is_fast else "reference"
        if obstacle and config.engine == "auto":
            self.description += f", because {obstacle}"
        self.precision = choose_precision(config.precision, network, self.is_fast, earlier_precision)
        self.dtype: torch.dtype = getattr(torch, self.precision)

    def forward(self, micro_batch: MicroBatch, forcing: float) -> Tensor:
        device, mixed = self.network.device, self.dtype != torch.float32
        batch, softmax = micro_batch.batch.to(device), micro_batch.softmax.to(device)
        arguments = (self.network, batch, softmax, self.smoothing, micro_batch.rng)
        with torch.autocast(device.type, self.dtype if mixed else None, enabled=mixed):
            if self.is_fast:
                return fast.summed_loss(*arguments)
            return reference.summed_loss(*arguments, forcing)
