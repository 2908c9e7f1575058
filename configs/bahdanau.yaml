# Bahdanau et al. 2015 (RNNsearch): attend from the previous state, then recur; maxout output.
extends: base.yaml
model:
  decoder: bahdanau
  cell: gru
  attention:
    score: concat
  dropout: 0.05  # this decoder learns more slowly than Luong's. Raise it if validation shows overfitting
optimizer:
  attention_rate_factor: 2  # a tanh bounds this score, so it can learn faster without saturating
