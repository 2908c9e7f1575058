# Luong et al. 2015: a local window that moves one word for each step.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: general
    window: local_m
