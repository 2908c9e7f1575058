# Luong's table 1, one file for each rung. It starts from a one-way encoder, with no attention and no dropout.
extends: ../base.yaml
model:
  decoder: luong
  encoder:
    direction: forward
  attention:
    score: none
  dropout: 0
