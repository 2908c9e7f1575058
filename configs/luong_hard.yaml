# Hard attention in Luong's decoder: one source word for each step.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: general
    window: hard
