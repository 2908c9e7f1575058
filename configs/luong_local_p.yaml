# Luong et al. 2015: a local window around a predicted position, under a Gaussian.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: general
    window: local_p
