# Luong et al. 2015: global attention with the location score, and input feeding.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: location
    window: global
