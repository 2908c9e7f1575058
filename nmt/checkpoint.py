"""A model as a folder: settings, weights and tokenizer. Checkpoints and exports share it (docs/formats.md)."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError
from torch import Tensor

from nmt.config import Config, parse_config
from nmt.corpus.model_paths import MODEL_FILE, model_folders
from nmt.corpus.tokenizer import Tokenizer
from nmt.errors import NmtError
from nmt.files import NewerFormatError, atomic_folder, member, read_versioned, sha256, write_json
from nmt.model import Seq2Seq

logger = logging.getLogger(__name__)

CHECKPOINT_FORMAT, EXPORT_FORMAT, FORMAT_VERSION = "nmt checkpoint", "nmt export", 1
WEIGHTS_FILE, SHORTLIST_FILE, TOKENIZER_FOLDER = "weights.safetensors", "shortlist.safetensors", "tokenizer"


class ModelFacts(BaseModel):
    """What a model knows of its own making."""

    step: int
    corpus_fingerprint: str
    pairs: dict[str, int]  # in train, valid and test
    longest_source: int  # in pieces, among the pairs trained on
    length_ratio: float  # target pieces for each source piece
    scores: dict[str, float] = {}  # valid_bleu and valid_perplexity, if these weights were validated
    signatures: dict[str, str] = {}


@dataclass(frozen=True)
class StoredModel:
    config: Config
    network: Seq2Seq
    tokenizer: Tokenizer
    facts: ModelFacts
    shortlist: Mapping[str, Tensor]  # the tables behind --shortlist
    folder: Path | None = None  # where it was loaded from


def build_network(config: Config, tokenizer: Tokenizer) -> Seq2Seq:
    with torch.random.fork_rng(devices=[]):  # torch's layers draw weights; leave the caller's generator alone
        return Seq2Seq(config.model, len(tokenizer.source), len(tokenizer.target), tokenizer.joint)


def weights_of(network: Seq2Seq) -> dict[str, Tensor]:
    """The state dict with each tied tensor once, under its first name. The tensors are not copies."""
    tied = dict(network.named_parameters(remove_duplicate=False)).keys() - dict(network.named_parameters())
    return {name: tensor for name, tensor in network.state_dict().items() if name not in tied}


def set_weights(network: Seq2Seq, weights: Mapping[str, Tensor]) -> None:
    wanted = {name: tensor.shape for name, tensor in weights_of(network).items()}
    given = {name: tensor.shape for name, tensor in weights.items()}
    if different := sorted(
        name for name in wanted.keys() | given.keys() if wanted.get(name) != given.get(name)
    ):
        raise NmtError(f"the weights do not fit the model's settings, first at {different[0]}")
    network.load_state_dict(weights, strict=False)


def write_tensors(path: Path, tensors: Mapping[str, Tensor]) -> None:
    # safetensors' own save_file would make the file readable by its owner alone.
    path.write_bytes(
        safetensors.torch.save({name: t.detach().cpu().contiguous() for name, t in tensors.items()})
    )


def read_tensors(folder: Path, name: str) -> dict[str, Tensor]:
    try:
        return safetensors.torch.load(member(folder, name).read_bytes())
    except SafetensorError as error:
        raise NmtError(f"{folder / name} is damaged: {error}") from None


def save_model(folder: Path, model: StoredModel, kind: str, add_files: Callable[[Path], None]) -> None:
    """Write `folder` whole or not at all. `add_files` puts in what only this `kind` of folder has."""
    with atomic_folder(folder) as scratch:
        write_tensors(scratch / WEIGHTS_FILE, weights_of(model.network))
        write_tensors(scratch / SHORTLIST_FILE, model.shortlist)
        model.tokenizer.save(scratch / TOKENIZER_FOLDER)
        add_files(scratch)
        # A model card is left out of the checksums: its owner may well edit it.
        files = sorted(path for path in scratch.rglob("*") if path.is_file() and path.suffix != ".md")
        description = {
            "format": kind,
            "format_version": FORMAT_VERSION,
            "config": model.config.model_dump(),
            "facts": model.facts.model_dump(),
            "sha256": {path.relative_to(scratch).as_posix(): sha256(path) for path in files},
        }
        write_json(scratch / MODEL_FILE, description)


def load_folder(folder: Path, device: torch.device | str = "cpu", *, verify_all: bool = False) -> StoredModel:
    """Load one checkpoint or export. Only `verify_all` checks the files that translation does not need."""
    description = _read_description(folder)
    checksums = description.get("sha256")
    if not isinstance(checksums, dict):
        raise NmtError(f"{folder / MODEL_FILE} is damaged: it has no checksums.")
    for name, checksum in checksums.items():
        if verify_all or name in (WEIGHTS_FILE, SHORTLIST_FILE) or name.startswith(f"{TOKENIZER_FOLDER}/"):
            path = member(folder, name)
            if not path.is_file() or sha256(path) != checksum:
                raise NmtError(f"{path} is {'damaged' if path.exists() else 'missing'}.")

    config = parse_config(description.get("config"), str(folder / MODEL_FILE))
    try:
        facts = ModelFacts.model_validate(description.get("facts"))
    except ValidationError:
        raise NmtError(f"{folder / MODEL_FILE} is damaged: its facts cannot be read.") from None
    tokenizer = Tokenizer.load(member(folder, TOKENIZER_FOLDER))
    network = build_network(config, tokenizer)
    try:
        set_weights(network, read_tensors(folder, WEIGHTS_FILE))
    except NmtError as error:
        raise NmtError(f"{folder}: {error}.") from None
    network.requires_grad_(False).to(device)
    return StoredModel(config, network, tokenizer, facts, read_tensors(folder, SHORTLIST_FILE), folder)


def load_model(model: Path, device: torch.device | str = "cpu") -> StoredModel:
    """Load a MODEL: a run's best checkpoint (the next best if that is damaged), a checkpoint or an export."""
    folders = model_folders(model)
    while True:
        folder, *folders = folders
        try:
            return load_folder(folder, device)
        except NewerFormatError:
            raise
        except (NmtError, FileNotFoundError) as error:
            if folder not in (current := model_folders(model)):  # a live trainer has just replaced it
                folders = current
            elif folders:
                logger.warning("%s Using %s instead.", error, folders[0])
            else:
                raise


def _read_description(folder: Path) -> dict[str, Any]:
    path = member(folder, MODEL_FILE)
    try:
        return read_versioned(path, EXPORT_FORMAT, FORMAT_VERSION)
    except NewerFormatError:
        raise
    except NmtError:
        return read_versioned(path, CHECKPOINT_FORMAT, FORMAT_VERSION)
