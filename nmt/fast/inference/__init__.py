"""The decoder's step, tuned for search. It gives nmt.model's results, up to rounding, with less work:

- only live hypotheses are computed, and what siblings share is computed once, for their parent;
- the embedding's products are looked up in tables, and Luong's W_c is folded into the annotations;
- tanh x is computed as 2 sigmoid(2x) - 1, which takes a third of the time;
- the output layer has only the columns that search may choose.
"""
