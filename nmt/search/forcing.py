"""Following given targets instead of searching."""

from collections.abc import Sequence

import numpy as np
import torch

from nmt.corpus.tokenizer import BOS
from nmt.search.interface import Selection, Sources, Stepper


@torch.inference_mode()
def force(
    model: Stepper, sources: Sources, targets: Sequence[Sequence[int]], column_of: np.ndarray
) -> np.ndarray:
    """The summed log-probability of each target's columns. Targets include their end token."""
    totals, device = np.zeros(len(targets)), sources.ids.device
    lengths, active = np.array([len(target) for target in targets]), np.arange(len(targets))
    state, pieces = model.start(sources), np.full(len(targets), BOS)
    for step in range(lengths.max()):
        if not (goes_on := lengths[active] > step).all():
            kept = np.flatnonzero(goes_on)
            state = model.select(state, Selection(kept, np.arange(len(kept)), 1, kept))
            active, pieces = active[kept], pieces[kept]
        prediction, state = model.step(state, torch.from_numpy(pieces).to(device))
        pieces = np.array([targets[sentence][step] for sentence in active.tolist()])
        columns = torch.from_numpy(column_of[pieces, None]).to(device)
        totals[active] += prediction.logits.log_softmax(dim=1).gather(1, columns).cpu().numpy()[:, 0]
    return totals
