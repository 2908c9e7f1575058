# Local-p attention with the general score, in place of global attention.
extends: 5_input_feeding.yaml
model:
  attention:
    score: general
    window: local_p
