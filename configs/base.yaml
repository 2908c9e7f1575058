# What the shipped configs share: a small model that trains well on up to 200k pairs on a laptop.
# docs/config.md explains every key.
model:
  cell: lstm
  embedding_size: auto  # 256, or 384 where the minutes allow
  hidden_size: auto
  layers: 1
  encoder:
    direction: bidirectional
    add_embeddings: true
  attention:
    half_width: 4  # the paper's 10 would cover most short sentences whole
  embedding_scale: 4
  layer_norm: true
  dropout: auto  # 0.15 in ten minutes on Multi30k, where it gains 0.7 BLEU over 0.25
training:
  epochs: auto  # 12, or more for a small corpus
  batch_tokens: auto  # 1,024, or up to 4,096 on a GPU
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
