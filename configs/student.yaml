# A small, fast model, to be trained with --teacher. On Multi30k, two encoder layers of 64 do as well as one of 128.
extends: luong_general.yaml
model:
  embedding_size: 128
  hidden_size: 128
  input_feeding: false
  encoder:
    hidden_size: 64
    layers: 2
  dropout: 0.05
training:
  epochs: 6
  batch_tokens: 2048
optimizer:
  learning_rate: 0.004
  embedding_rate_factor: 3
  weight_decay: 0.1
