"""Several small arrays in one copy, since each copy to or from a GPU costs more than a step's arithmetic.

They travel as float32, which holds any index below 2^24 exactly. On the CPU nothing is copied.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor


def to_device(groups: Sequence[Mapping[str, np.ndarray]], device: torch.device) -> list[dict[str, Tensor]]:
    """The arrays are vectors."""
    arrays = [array for group in groups for array in group.values()]
    tensors: Iterator[Tensor] = map(torch.from_numpy, arrays)
    if device.type != "cpu":
        floats = torch.from_numpy(np.concatenate(arrays, dtype=np.float32)).to(device)
        sizes = [len(array) for array in arrays]
        parts = zip(arrays, floats.split(sizes), floats.long().split(sizes), strict=True)
        tensors = (real if array.dtype.kind == "f" else whole for array, real, whole in parts)
    return [{name: next(tensors) for name in group} for group in groups]


def to_host(tensors: Sequence[Tensor]) -> list[np.ndarray]:
    if tensors[0].device.type == "cpu":
        return [tensor.numpy() for tensor in tensors]
    floats = torch.cat([tensor.flatten().float() for tensor in tensors]).cpu().numpy()
    parts = np.split(floats, list(accumulate(tensor.numel() for tensor in tensors[:-1])))
    return [
        part.reshape(tensor.shape).astype(np.float32 if tensor.is_floating_point() else np.int64)
        for tensor, part in zip(tensors, parts, strict=True)
    ]
