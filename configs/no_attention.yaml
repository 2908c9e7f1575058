# The baseline that both papers beat (RNNencdec): the encoder's last state is the only context.
extends: base.yaml
model:
  decoder: bahdanau
  cell: gru
  attention:
    score: none
