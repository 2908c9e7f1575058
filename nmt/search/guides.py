"""Leading a search along pieces that its translation is likely to have, such as those of a memory's match.

As in Zhang et al. 2018, such pieces get a reward. Here only the one that comes next gets it, and the step's
probabilities are normalised again, so that log p still only falls.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from nmt.search import Rewards, Selection
from nmt.search.vocabulary import OutputVocabulary
from nmt.tokenizer import EOS, PAD

GAP = -1  # in a guide, where the model has to find words of its own
# In logits: for the next piece, unless it would skip a gap; and for it, for each other piece that was written instead.
_FOLLOW, _REJOIN = 12.0, 3.0
_LOOK_AHEAD = 4  # pieces, among which a hypothesis may take the guide up again


class Guides:
    """Those of a batch's sentences, and where each hypothesis is in its own. An empty one gives no reward."""

    def __init__(
        self, guides: Sequence[Sequence[int]], vocabulary: OutputVocabulary, own: np.ndarray | None
    ) -> None:
        pieces, rewards = [], []
        for guide in guides:
            steps = list(pairwise([PAD, *guide, EOS])) if guide else []
            pieces.append([piece for _, piece in steps if piece != GAP])
            rewards.append([0.0 if before == GAP else _FOLLOW for before, piece in steps if piece != GAP])
        width = max(map(len, pieces)) + _LOOK_AHEAD
        self.pieces = np.array([row + [PAD] * (width - len(row)) for row in pieces])  # [B, width]
        self.rewards = np.array([row + [0.0] * (width - len(row)) for row in rewards])
        self.columns = vocabulary.columns(own, self.pieces)
        self.sentences = np.arange(len(guides))  # [R]
        self.at = np.zeros(len(guides), int)  # [R]: the piece that comes next
        self.strayed = np.full(len(guides), -1)  # [R]: how many other pieces it has written since its last

    def rewarded(self, selection: Selection) -> Selection:
        """Call once for each step, since it moves each row past the piece that it has written."""
        sentences, at = self.sentences[selection.parents], self.at[selection.parents]
        ahead = self.pieces[sentences[:, None], at[:, None] + np.arange(_LOOK_AHEAD)]
        is_written = ahead == selection.previous[:, None]
        follows = is_written.any(axis=1)
        at = at + follows * (is_written.argmax(axis=1) + 1)
        strayed = np.where(follows, 0, self.strayed[selection.parents] + 1)  # BOS makes it 0
        self.sentences, self.at, self.strayed = sentences, at, strayed
        amounts = np.where(strayed, np.minimum(_REJOIN * strayed, _FOLLOW), self.rewards[sentences, at])
        columns = self.columns[sentences, at]
        return selection._replace(rewards=Rewards(columns, amounts * (columns > 0)))
