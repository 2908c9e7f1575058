# Luong et al. 2015: global attention with the general score, and input feeding.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: general
    window: global
