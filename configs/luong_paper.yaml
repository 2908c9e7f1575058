# Luong's best single model (local-p, general) at the paper's own size, with its recipe. It needs a GPU and a
# WMT-sized corpus, prepared with
#   --tokenizer word --separate-vocab --vocab-size 50000
model:
  decoder: luong
  cell: lstm
  embedding_size: 1000
  hidden_size: 1000
  layers: 4
  input_feeding: true
  encoder:
    direction: reversed
  attention:
    score: general
    window: local_p
    half_width: 10
  tie_embeddings: none
  output_vocabulary: all
  dropout: 0.2
  init: luong
training:
  epochs: 12
  batch_sentences: 128
  max_length: 50
  loss_per: sentence
optimizer:
  name: sgd
  learning_rate: 1.0
  clip_norm: 5.0
schedule:  # halved at the start of each of epochs 9 to 12
  decay: halving
  decay_start: 0.6666666666
  halvings: 4
