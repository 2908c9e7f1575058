"""From a stored model to a torch network, and back."""

from collections.abc import Mapping

import torch
from torch import Tensor

from nmt.config import Config
from nmt.config.loading import check_attention_names
from nmt.errors import NmtError
from nmt.model import Seq2Seq
from nmt.store.model import Arrays, StoredModel
from nmt.tokenizer import Tokenizer


def build_network(config: Config, tokenizer: Tokenizer) -> Seq2Seq:
    with torch.random.fork_rng(devices=[]):  # torch's layers draw weights; leave the caller's generator alone
        return Seq2Seq(config.model, len(tokenizer.source), len(tokenizer.target), tokenizer.joint)


def weights_of(network: Seq2Seq) -> dict[str, Tensor]:
    """The state dict with each tied tensor once, under its first name. The tensors are not copies."""
    tied = dict(network.named_parameters(remove_duplicate=False)).keys() - dict(network.named_parameters())
    return {name: tensor for name, tensor in network.state_dict().items() if name not in tied}


def set_weights(network: Seq2Seq, weights: Mapping[str, Tensor] | Arrays) -> None:
    wanted = {name: tensor.shape for name, tensor in weights_of(network).items()}
    given = {name: tensor.shape for name, tensor in weights.items()}
    for name in sorted(wanted.keys() | given.keys()):
        if wanted.get(name) != given.get(name):
            raise NmtError(f"the weights do not fit the model's settings, first at {name}.")
    network.load_state_dict({name: torch.as_tensor(value) for name, value in weights.items()}, strict=False)


def arrays_of(network: Seq2Seq) -> Arrays:
    return {name: tensor.cpu().contiguous().numpy() for name, tensor in weights_of(network).items()}


def network_of(model: StoredModel, device: torch.device | str = "cpu") -> Seq2Seq:
    model.check_not_onnx()
    check_attention_names(model.config, str(model.folder))
    network = build_network(model.config, model.tokenizer)
    try:
        set_weights(network, model.weights)
    except NmtError as error:
        raise NmtError(f"{model.folder}: {error.cause}") from None
    return network.requires_grad_(False).to(device)
