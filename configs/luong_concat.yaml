# Luong et al. 2015: global attention with the concat score, and input feeding.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: concat
    window: global
optimizer:
  attention_rate_factor: 2  # a tanh bounds this score, so it can learn faster without saturating
