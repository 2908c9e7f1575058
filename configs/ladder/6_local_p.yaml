# Local-p attention with the general score, in place of global attention.
extends: 5_input_feeding.yaml
model:
  attention:
    score: general
    window: local_p
    half_width: 8  # as in luong_local_p.yaml
