# Attention over attention, after Cui et al. 2017, in Luong's decoder.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: aoa
    window: global
