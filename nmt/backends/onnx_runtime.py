"""Search's `Stepper` and `Scores` on ONNX Runtime and NumPy, with no torch."""

import os
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from nmt.errors import NmtError, import_extra
from nmt.search import Choices, Selection, best_in_rows
from nmt.store.model import Graphs, StoredModel
from nmt.tokenizer import PAD

Named = dict[str, np.ndarray]
_MOST_PASSES = 10


def load_stepper(
    models: Sequence[StoredModel], shortlist: bool, device: str, precision: str, engine: str
) -> "OnnxStepper":
    model = next(model for model in models if model.graphs)
    is_refused = {
        "ensemble": len(models) > 1,
        "shortlist": shortlist,
        "device": device not in ("auto", "cpu"),
        "precision": precision != "float32",
        "engine": engine != "fast",
    }
    for option, refused in is_refused.items():
        if refused:
            cause = f"{model.folder} is an ONNX export, which has no such choice."
            raise NmtError(cause, "Leave that out, or name its run.", option=option)
    assert model.graphs
    return OnnxStepper(model.graphs)


class _Graph:
    def __init__(self, serialised: bytes) -> None:
        # Its official builds keep a device id and upload telemetry, unless told otherwise before the import.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        runtime = import_extra("onnxruntime", "onnx")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # batches run side by side instead
        try:
            self.session = runtime.InferenceSession(serialised, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors have no base class of their own
            raise NmtError(f"ONNX Runtime {runtime.__version__} cannot load this export: {error}") from None
        self.inputs = [each.name for each in self.session.get_inputs()]
        self.outputs = [each.name for each in self.session.get_outputs()]

    def __call__(self, given: Named) -> Named:
        """A graph lacks the inputs that its model never reads."""
        values = self.session.run(self.outputs, {name: given[name] for name in self.inputs})
        return dict(zip(self.outputs, values, strict=True))


class _State(NamedTuple):
    encoded: Named  # a row for each sentence
    rows: Named  # a row for each hypothesis
    step: int


class OnnxStepper:
    on_cpu = True

    def __init__(self, graphs: Graphs) -> None:
        self.encoder, self.decoder = _Graph(graphs.encoder), _Graph(graphs.step)
        self.states = {
            name: name.replace("state", "next") for name in self.encoder.outputs if "state" in name
        }

    def is_busy(self) -> bool:
        return False

    def start(self, sources: Sequence[Sequence[int]], own_pieces: np.ndarray | None) -> _State:
        ids = np.array(list(zip_longest(*sources, fillvalue=PAD)), np.int64).T
        encoded = {"source": ids, "lengths": np.array([len(source) for source in sources], np.int64)}
        encoded |= self.encoder(encoded)
        rows = {name: encoded.pop(name) for name in self.states}
        return _State(encoded, rows | {"sentence": np.arange(len(sources), dtype=np.int64)}, 0)

    def step(self, state: _State, selection: Selection) -> tuple["NumpyScores", _State]:
        encoded, rows, step = state
        rows = {name: part[selection.parents] for name, part in rows.items()}
        outputs = self.decoder(encoded | rows | {"previous": selection.previous, "step": np.array(step)})
        rows |= {name: outputs[after] for name, after in self.states.items()}
        return NumpyScores(outputs, selection), _State(encoded, rows, step + 1)


class NumpyScores:
    """The softmax's classes are search's columns, but for the padding after them."""

    def __init__(self, outputs: Named, selection: Selection) -> None:
        self.outputs, self.log_probs, self.selection = outputs, outputs["log_probs"], selection
        if selection.rewards:
            columns, amounts = selection.rewards
            rows = np.arange(len(columns))
            # The reward adds p (e^amount - 1) to the sum of a row's probabilities.
            chances = np.exp(self.log_probs[rows, columns].clip(max=0), dtype=float)
            self.log_probs[rows, columns] += amounts
            self.log_probs -= np.log1p(chances * np.expm1(amounts)).astype(self.log_probs.dtype)[:, None]

    def top_k(self, k: int) -> Choices:
        _, places, width, _, sentences, _, so_far, _ = self.selection
        places = places * (k // width)  # at first, a sentence has one row
        each = min(k, self.log_probs.shape[1])
        columns, log_probs = _largest(self.log_probs, each)
        totals = np.full((sentences * k, each), -np.inf)
        totals[places] = log_probs + so_far[:, None]
        row_at = np.zeros(sentences * k, np.int64)
        row_at[places] = np.arange(len(places))
        best = (-totals).reshape(sentences, -1).argsort(axis=1)[:, :k]
        place = best // each + np.arange(0, sentences * k, k)[:, None]
        rank = best % each
        return Choices(row_at[place], columns[row_at[place], rank], totals[place, rank])

    def best(self) -> tuple[np.ndarray, np.ndarray]:
        return best_in_rows(self.log_probs)

    def forbid(self, rows: np.ndarray, forbidden: np.ndarray) -> None:
        classes = self.log_probs.shape[1]
        self.log_probs[rows] = np.where(forbidden[:, :classes], -np.inf, self.log_probs[rows])

    def sample(
        self, rows: np.ndarray, draws: np.ndarray, temperature: float, top_k: int, top_p: float
    ) -> np.ndarray:
        log_probs, order = self.log_probs[rows], None
        if top_k or top_p < 1:
            order = (-log_probs).argsort(axis=1)[:, : top_k or None]
            log_probs = np.take_along_axis(log_probs, order, axis=1)
        weights = np.exp((log_probs - log_probs.max(axis=1, keepdims=True)) / temperature, dtype=float)
        if top_p < 1:
            weights *= weights.cumsum(axis=1) - weights < top_p * weights.sum(axis=1, keepdims=True)
        cumulative = weights.cumsum(axis=1)
        columns = (cumulative > draws[:, None] * cumulative[:, -1:]).argmax(axis=1)
        return columns if order is None else order[np.arange(len(rows)), columns]

    def gather(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return self.log_probs[rows, columns]

    def attention(self) -> tuple[np.ndarray | None, np.ndarray | None]:
        return self.outputs.get("attention"), self.outputs.get("position")


def _largest(values: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and the values of each row's k largest. For a usual beam, k passes beat a partition."""
    rows, left = np.arange(len(values)), values.copy()
    if k > _MOST_PASSES:
        columns = values.argpartition(-k, axis=1)[:, -k:]
        return columns, values[rows[:, None], columns]
    columns, found = np.empty((len(rows), k), np.int64), np.empty((len(rows), k))
    for rank in range(k):
        columns[:, rank] = best = left.argmax(axis=1)
        found[:, rank] = left[rows, best]
        left[rows, best] = -np.inf
    return columns, found
