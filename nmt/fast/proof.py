"""A fast path proves itself before it is used, since the plain model may have been edited and it has not.

Both run on a miniature of the design, on the CPU and in float64. So the proof takes milliseconds at any size, and
no initial weights, such as Bahdanau's zeros, can hide a difference.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from nmt.config import ModelConfig
from nmt.model import Seq2Seq

VOCABULARY = 12
SOURCES = [[4, 5, 6, 7, 8, 9], [10, 4, 11]]
TARGETS = [[5, 11, 4], [9, 6, 6]]  # of one length, so that padding cannot shift the dropout masks
EDITED = "the plain model has been changed, and the fast engine has not"
_WIDTH, _MOST_LAYERS = 8, 2

Results = Callable[[Seq2Seq], Sequence[Tensor]]


def gives_the_same(config: ModelConfig, fast: Results, plain: Results) -> bool:
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast("cpu", enabled=False):
            network = miniature(config)
            pairs = zip(fast(network), plain(network), strict=True)
        return all(torch.allclose(found, wanted, rtol=1e-7, atol=1e-9) for found, wanted in pairs)
    except Exception:  # an edit can break either in any way. If the plain model is at fault, it soon says how
        return False


def miniature(config: ModelConfig) -> Seq2Seq:
    """The same design, narrow and shallow, with random weights that no global generator has drawn."""
    encoder = {
        "hidden_size": None,
        "layers": min(config.encoder_layers, _MOST_LAYERS),
        "self_attention_layers": min(config.encoder.self_attention_layers, 1),
        "self_attention_heads": 2,
    }
    small = {
        "embedding_size": _WIDTH,
        "hidden_size": _WIDTH,
        "maxout_size": None,
        "feed_forward_size": None,
        "layers": min(config.layers, _MOST_LAYERS),
        "encoder": config.encoder.model_copy(update=encoder),
        "attention": config.attention.model_copy(update={"half_width": 1, "size": None}),
    }
    with torch.random.fork_rng(devices=[]):  # torch's layers draw weights
        network = Seq2Seq(config.model_copy(update=small), VOCABULARY, VOCABULARY, joint=True).double()
    generator = torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.detach().normal_(std=0.5, generator=generator)
    return network
