# The encoder reads the source backwards.
extends: 1_base.yaml
model:
  encoder:
    direction: reversed
