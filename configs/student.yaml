# A small, fast model, to be trained with --teacher. docs/students.md has the shapes that were measured.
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
