# The model that docs/performance.md measures against other toolkits, with the exact softmax.
# It stands alone, so that tuning base.yaml does not move the yardstick.
model:
  decoder: luong
  cell: lstm
  embedding_size: 256
  hidden_size: 256
  layers: 1
  input_feeding: true
  encoder:
    direction: bidirectional
    hidden_size: 128
    add_embeddings: true
  attention:
    score: general
    window: global
  tie_embeddings: all
  embedding_scale: 4
  layer_norm: true
  dropout: 0.2
training:
  epochs: 8
  precision: float32
  batch_tokens: 936  # about 920 real target tokens
  label_smoothing: 0.1
optimizer:
  name: adam
  learning_rate: 0.002
  embedding_rate_factor: 5
  attention_rate_factor: 0.25
  clip_norm: 1.0
schedule:
  warmup_steps: 100
  decay: linear
  decay_start: 0.3
