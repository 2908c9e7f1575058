# Luong et al. 2015: global attention with the dot score, and input feeding.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: dot
    window: global
