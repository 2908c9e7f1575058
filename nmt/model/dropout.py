"""Dropout and training's other randomness, as a value that is passed in. No module has a mode of its own."""

import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from nmt.model.state import is_card, moved

_LEVELS = 1 << 16


class DropoutRng:
    """Named random streams, all fixed by one seed. `EVAL` is evaluation mode: no dropout, no sampling.

    Drawing [B, H] T times from a stream gives the same numbers as drawing [T, B, H] once.
    So a step-by-step loop and a fused one see the same dropout, and can be compared.
    """

    def __init__(self, seed: Sequence[int] | None) -> None:
        self.seed = seed
        self._streams: dict[str, np.random.Generator] = {}

    @property
    def training(self) -> bool:
        return self.seed is not None

    def stream(self, name: str) -> np.random.Generator:
        assert self.seed is not None
        if name not in self._streams:
            self._streams[name] = np.random.Generator(
                np.random.SFC64([*self.seed, zlib.crc32(name.encode())])
            )
        return self._streams[name]

    def dropout(self, name: str, values: Tensor, rate: float) -> Tensor:
        mask = self.mask(name, values.shape, rate, like=values)
        return values if mask is None else values * mask

    def mask(self, name: str, shape: Sequence[int], rate: float, like: Tensor) -> Tensor | None:
        """0 with probability `rate`, else 1 / (1 - rate). None where nothing is dropped."""
        if not self.training or rate == 0:
            return None
        # Four 16-bit draws are cut from each 64-bit word, several times faster than a float for each.
        *rows, width = shape
        words = self.stream(name).bit_generator.random_raw(math.prod(rows) * -(-width // 4))
        keep = words.view(np.uint16).reshape(*rows, -1)[..., :width] >= int(rate * _LEVELS)
        return moved(torch.from_numpy(keep.view(np.uint8)), like.device).to(like.dtype).mul_(1 / (1 - rate))

    def uniform(self, name: str, shape: Sequence[int], like: Tensor) -> Tensor:
        """Float32 in [0, 1), on the device of `like`."""
        return moved(torch.from_numpy(self.stream(name).random(tuple(shape), dtype=np.float32)), like.device)

    def gumbel(self, name: str, shape: Sequence[int], like: Tensor) -> Tensor:
        """The arg-max of scores plus this noise is a sample from their softmax."""
        return -(-self.uniform(name, shape, like).clamp_min(1e-20).log()).log()


class DeviceRng(DropoutRng):
    """Draws from the device's own generator, whose seed a CUDA graph reads anew at each replay."""

    def seed_device(self, device: torch.device) -> None:
        _generator_of(device).manual_seed(int(self.stream("device").integers(1 << 62)))

    def mask(self, name: str, shape: Sequence[int], rate: float, like: Tensor) -> Tensor | None:
        if not self.training or rate == 0:
            return None
        return F.dropout(like.new_ones(()).expand(tuple(shape)), rate)

    def uniform(self, name: str, shape: Sequence[int], like: Tensor) -> Tensor:
        return torch.rand(tuple(shape), device=like.device)


@contextmanager
def keeping_generator(device: torch.device) -> Iterator[None]:
    """A card's generator is the caller's too, so it is put back after `DeviceRng` has seeded it."""
    before = _generator_of(device).get_state()
    try:
        yield
    finally:
        if is_card(device):
            _generator_of(device).set_state(before)


def _generator_of(device: torch.device) -> torch.Generator:
    if device.type == "cuda":
        return torch.cuda.default_generators[
            torch.cuda.current_device() if device.index is None else device.index
        ]
    return torch.default_generator


EVAL = DropoutRng(None)
