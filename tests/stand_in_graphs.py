"""CUDA's graphs and streams, for the simulated device.

As on a card, a capture changes nothing, a replay repeats the captured kernels on the same memory with no Python
between them, and a wait fails a capture for good.
"""

from contextlib import ExitStack, contextmanager, nullcontext
from unittest import mock

import simulated_device as device
import torch
from torch.utils._pytree import tree_leaves, tree_map_only


class Graph:
    replays = 0

    def capture_begin(self, pool, capture_error_mode):
        self.kernels, self.before, self.generator = [], [], torch.get_rng_state()
        device.hooks.update(kernel=self._record, wait=self._fail)

    def _record(self, function, args, kwargs):
        # Aliases, since a later operation may change a tensor's shape in place.
        given = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs))
        schema = function._schema
        named = dict(zip((each.name for each in schema.arguments), given[0], strict=False)) | given[1]
        written = [
            named.get(each.name) for each in schema.arguments if each.alias_info and each.alias_info.is_write
        ]
        self.before += [(each, each.clone()) for each in tree_leaves(written) if each is not None]
        result = function(*args, **kwargs)
        if not function.is_view and torch.Tag.inplace_view not in function.tags:
            outputs = [] if schema.is_mutable else tree_leaves(result)
            self.kernels.append(
                (function, given, [each if each is None else each.detach() for each in outputs])
            )
        return result

    def _fail(self):
        raise AssertionError("a wait during a capture")

    def capture_end(self):
        device.hooks.clear()
        for tensor, value in reversed(self.before):
            tensor.copy_(value)
        torch.set_rng_state(self.generator)

    def replay(self):
        Graph.replays += 1
        with torch.utils._python_dispatch._disable_current_modes(), torch.no_grad():
            for function, (args, kwargs), outputs in self.kernels:
                for output, value in zip(outputs, tree_leaves(function(*args, **kwargs)), strict=False):
                    if output is not None and output.data_ptr() != value.data_ptr():
                        output.copy_(value)


def set_sync_debug_mode(mode):
    def refuse():
        raise RuntimeError("called a synchronizing CUDA operation")

    device.hooks.clear()
    if mode == "error":
        device.hooks["wait"] = refuse


@contextmanager
def stand_in_graphs():
    stand_ins = {
        "torch.cuda.CUDAGraph": Graph,
        "torch.cuda.graph_pool_handle": object,
        "torch.cuda.Stream": mock.Mock,
        "torch.cuda.current_stream": mock.Mock,
        "torch.cuda.stream": nullcontext,
        "torch.cuda.set_sync_debug_mode": set_sync_debug_mode,
        "torch.Tensor.pin_memory": lambda tensor: tensor,
    }
    Graph.replays = 0
    with ExitStack() as patches:
        for name, stand_in in stand_ins.items():
            patches.enter_context(mock.patch(name, stand_in))
        yield
