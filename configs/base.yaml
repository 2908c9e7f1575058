# What the shipped configs share: a model that suits itself to the corpus, the budget and the device.
# docs/config.md explains every key.
model:
  cell: lstm
  embedding_size: auto  # 256, or more for a larger corpus or budget
  hidden_size: auto
  layers: auto
  encoder:
    direction: bidirectional
    add_embeddings: true
  attention:
    half_width: 4  # the paper's 10 would cover most short sentences whole
  embedding_scale: 4
  layer_norm: true
  dropout: auto  # 0.15 in ten minutes on Multi30k, where it gains 0.7 BLEU over 0.25
training:
  epochs: auto  # 12; more for a small corpus, and fewer for a huge one
  batch_tokens: auto  # 1,024, or more on a GPU
  label_smoothing: 0.1
  sampled_softmax: 500
  ema_decay: auto  # only where the run back-translates
  made_pairs: 0.1  # synthetic pairs, which teach protected spans and short inputs
optimizer:  # another optimiser does not inherit what was tuned for this one
  name: adamw
  learning_rate: auto  # 0.002, or more for a larger batch
  embedding_rate_factor: 5
  attention_rate_factor: 0.25
  weight_decay: 0.3  # gains about 1.5 BLEU on Tatoeba, which overfits, and little on Multi30k or Coursera
  clip_norm: 1.0
schedule:
  warmup_steps: 100
  decay: linear
  decay_start: 0.3
validation:
  metric: bleu_or_chrf
