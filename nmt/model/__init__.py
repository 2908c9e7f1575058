"""The two papers in plain autograd. This is the oracle that every fast path is tested against.

"Bahdanau (5)" is equation 5 of arXiv 1409.0473v7, and "Luong (5)" that of arXiv 1508.04025v5. Both are written
in Bahdanau's letters: s_t is the decoder's state (Luong's h_t), and h_j a source annotation (his h-bar_s).
docs/papers.md gives the order to read the files in.

Shapes, throughout:

    B  sentences        S  source positions     T  target steps
    N  hypotheses for each sentence (1 in training)
    R  rows, B * N: one sentence's hypotheses are neighbours
    E  embedding size   H  decoder size         A  annotation size      V  vocabulary size

Token ids are [S, B] or [T, B], padded at the end. Positions are 0-based, in the original word order.
The source has no end token, so a sentence's length is the papers' S.
"""

from nmt.model.seq2seq import Seq2Seq

__all__ = ["Seq2Seq"]
