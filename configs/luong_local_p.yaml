# Luong et al. 2015: a local window around a predicted position, under a Gaussian.
extends: base.yaml
model:
  decoder: luong
  attention:
    score: general
    window: local_p
    half_width: 8  # sigma is half of this, and a narrow Gaussian hides the right word until p_t has learnt to find it
