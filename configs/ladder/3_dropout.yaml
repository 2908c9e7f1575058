# Dropout, at the paper's rate.
extends: 2_reverse.yaml
model:
  dropout: 0.2
