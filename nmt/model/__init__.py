"""The two papers in plain autograd. This is the oracle that every fast path is tested against.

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
