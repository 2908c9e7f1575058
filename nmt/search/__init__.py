"""Search over any model that can start, step and select. It knows nothing of networks or of text.

    B  sentences still searched    N  places for each sentence's hypotheses    R  live hypotheses, a row each
    C  columns: the pieces that a sentence may choose among                    S  source positions

Bookkeeping is in NumPy; only what is as wide as C stays on the model's device.
"""
