# Each step is also given the attentional state of the step before.
extends: 4_attention.yaml
model:
  input_feeding: true
