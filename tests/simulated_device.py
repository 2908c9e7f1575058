"""A device named "sim" that computes on the CPU, refuses to mix with it, and counts what would wait on a GPU.

Registering it lasts for the process, so it is imported only in one of its own.
"""

from collections import Counter
from contextlib import contextmanager
from unittest import mock

import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing

events = Counter()  # "up" and "down" are copies; a "wait" is whatever makes the host wait
hooks = {}  # what stand_in_graphs.py does at a "wait", and in place of a "kernel"
# The size of their result, or the result itself, must come back to the host.
WAITING = ("_local_scalar_dense", "nonzero", "unique", "masked_select", "equal", "is_nonzero", "item")


class Module(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16, torch.float16]


backend_registration._setup_privateuseone_for_python_backend("sim", Module())
DEVICE = torch.device("sim", 0)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        with torch.inference_mode(held.is_inference()):
            tensor = cls._make_wrapper_subclass(
                cls, held.shape, held.stride(), held.storage_offset(), dtype=held.dtype, device=DEVICE
            )
        tensor.held = held
        return tensor

    def __repr__(self):
        return f"OnDevice({self.held})"

    def tolist(self):
        return self.cpu().tolist()

    def __reduce_ex__(self, protocol):
        return self.detach().cpu().__reduce_ex__(protocol)

    @classmethod
    def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


def tree_map(change, value):
    """torch's own takes longer than the operations do."""
    if isinstance(value, list | tuple):
        changed = [tree_map(change, each) for each in value]
        return changed if isinstance(value, list) else tuple(changed)
    if isinstance(value, dict):
        return {key: tree_map(change, each) for key, each in value.items()}
    return change(value)


def note_wait(waits):
    events["wait"] += waits
    if waits and "wait" in hooks:
        hooks["wait"]()


def dispatch(function, args, kwargs):
    leaves = []
    tree_map(leaves.append, (args, tuple(kwargs.values())))
    tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
    given, name = any(isinstance(each, OnDevice) for each in tensors), function.overloadpacket.__name__
    stays = kwargs["device"].type == "sim" if kwargs.get("device") else given
    if not given and not stays:
        return function(*args, **kwargs)
    if torch.is_inference_mode_enabled():
        with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.ADInplaceOrView, False), Simulation():
            if (parts := function.decompose(*args, **kwargs)) is not NotImplemented:
                return parts
    if name in ("_to_copy", "copy_"):
        stays, given = (
            (isinstance(each, OnDevice) for each in args[:2]) if name == "copy_" else (stays, given)
        )
        if stays != given:
            events["up" if stays else "down"] += 1
            note_wait(given or not (kwargs.get("non_blocking") or args[2:] == (True,)))
    else:
        on_host = [each for each in tensors if not isinstance(each, OnDevice) and each.dim()]
        assert not on_host or "pack" in name or name in ("index_put_", "empty_like"), f"{name} mixes devices"
        by_mask = name.startswith("index") and any(each.dtype == torch.bool for each in tensors[1:])
        note_wait(by_mask or name.lstrip("_").startswith(WAITING) or name in WAITING)

    def held(value):
        if isinstance(value, torch.device):
            return torch.device("cpu")
        return value.held if isinstance(value, OnDevice) else value

    call = hooks.get("kernel", lambda function, args, kwargs: function(*args, **kwargs))
    if name in FUSED_CELLS:
        result = FUSED_CELLS[name](*tree_map(held, args))
    else:
        result = call(function, tree_map(held, args), tree_map(held, kwargs))
    if not stays:
        return args[0] if name == "copy_" else result
    if name == "_pack_padded_sequence":  # its batch sizes stay on the host
        return OnDevice(result[0]), result[1]
    result = tree_map(lambda value: OnDevice(value) if isinstance(value, torch.Tensor) else value, result)
    if function._schema.is_mutable and result is not None:
        return return_and_correct_aliasing(function, args, kwargs, result)
    return result


class Simulation(TorchDispatchMode):
    """Catches what makes a tensor on the device from nothing."""

    @classmethod
    def _should_skip_dynamo(cls):
        return False  # nothing is compiled here, and shielding each operation from the compiler is slow

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        return dispatch(function, args, kwargs or {})


def lstm_cell(inputs, hidden, c, b_i=0, b_h=0):
    i, f, g, o = (inputs + hidden + b_i + b_h).chunk(4, dim=1)
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    return o.sigmoid() * c.tanh(), c, c


def gru_cell(inputs, hidden, h, b_i=0, b_h=0):
    (r, z, n), (h_r, h_z, h_n) = (inputs + b_i).chunk(3, dim=1), (hidden + b_h).chunk(3, dim=1)
    return torch.lerp((n + (r + h_r).sigmoid() * h_n).tanh(), h, (z + h_z).sigmoid()), h


FUSED_CELLS = {"_thnn_fused_lstm_cell": lstm_cell, "_thnn_fused_gru_cell": gru_cell}  # the CPU has none
library = torch.library.Library("aten", "IMPL")
for cell in FUSED_CELLS.items():
    library.impl(*cell, "AutogradPrivateUse1")
fallbacks = torch.library.Library("_", "IMPL")
fallbacks.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")  # so autocast casts nothing here


def to_keeping_ties(module, device, to=torch.nn.Module.to):
    """For a GPU, torch moves a parameter in place. For this device it makes a new one at each of its uses."""
    uses, first = list(module.named_parameters(remove_duplicate=False)), {}
    to(module, device)
    for name, parameter in uses:
        owner, _, leaf = name.rpartition(".")
        setattr(module.get_submodule(owner), leaf, module.get_parameter(first.setdefault(parameter, name)))
    return module


@contextmanager
def simulated():
    """Within it, every --device but cpu is this one."""

    def choose(name="auto"):
        return torch.device("cpu") if name == "cpu" else DEVICE

    with (
        Simulation(),
        torch.autograd.set_multithreading_enabled(False),
        mock.patch("torch.nn.Module.to", to_keeping_ties),
        mock.patch("nmt.training.ranks.choose_device", choose),
        mock.patch("nmt.training.origin.gpu_bytes", lambda device: (device == DEVICE) << 34),
        mock.patch("nmt.backends.pytorch.choose_device", choose),
    ):
        yield
