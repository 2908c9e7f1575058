# A recipe for an hour on Multi30k: self-attention over the annotations, larger batches, and more regularisation.
extends: luong_general.yaml
model:
  embedding_size: 256
  hidden_size: 256
  encoder:
    self_attention_layers: 1  # gains 0.7 BLEU here at equal time, and loses on Tatoeba
  dropout: 0.3
  word_dropout: 0.1
  drop_embeddings_by: piece
training:
  max_minutes: 60
  epochs: 40  # or a fast machine would overtrain
  batch_tokens: 2048
  subword_sampling: 0.05
  subword_sampling_side: source
optimizer:
  learning_rate: 0.003
  embedding_rate_factor: 2.5
validation:
  every: 1000
