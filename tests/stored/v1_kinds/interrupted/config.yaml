model:
  decoder: luong
  cell: lstm
  embedding_size: 16
  hidden_size: 16
  layers: 1
  input_feeding: null
  maxout_size: null
  encoder:
    direction: bidirectional
    hidden_size: null
    layers: null
    add_embeddings: true
    self_attention_layers: 0
    self_attention_heads: 4
  attention:
    score: general
    window: global
    half_width: 4
    size: null
    location_slots: 100
  tie_embeddings: auto
  embedding_scale: 4.0
  output_vocabulary: seen
  layer_norm: true
  dropout: 0.05
  word_dropout: 0.0
  drop_embeddings_by: token
  init: modern
training:
  epochs: null
  max_steps: 120
  max_minutes: null
  seed: 1
  engine: auto
  precision: auto
  batch_tokens: 300
  batch_sentences: null
  accumulate: 2
  max_length: 250
  teacher_forcing: 1.0
  teacher_forcing_final: null
  label_smoothing: 0.1
  loss_per: token
  sampled_softmax: 50
  subword_sampling: 0.1
  subword_sampling_side: both
  ema_decay: 0.9
  checkpoint_every: 1000
  keep_best: 3
  log_every: 10
  tensorboard: false
optimizer:
  name: adamw
  learning_rate: 0.01
  embedding_rate_factor: 5.0
  attention_rate_factor: 0.25
  beta1: 0.9
  beta2: 0.98
  rho: 0.95
  momentum: 0.0
  epsilon: null
  weight_decay: 0.3
  clip_norm: 1.0
schedule:
  warmup_steps: 20
  decay: linear
  decay_start: 0.3
  halvings: 4
validation:
  enabled: true
  every: null
  metric: bleu
  patience: null
  beam: 1
  max_sentences: 2000
  samples: 3
  tokenize: null
