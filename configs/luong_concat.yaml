# Luong et al. 2015: global attention with the concat score, and input feeding.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: concat
    window: global
