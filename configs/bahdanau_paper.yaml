# RNNsearch-50 at the paper's own size, with its recipe. It needs a GPU and a WMT-sized corpus, prepared with
#   --tokenizer word --separate-vocab --vocab-size 30000
model:
  decoder: bahdanau
  cell: gru
  embedding_size: 620
  hidden_size: 1000
  layers: 1
  maxout_size: 500
  encoder:
    direction: bidirectional
    hidden_size: 1000
  attention:
    score: concat
    size: 1000
  tie_embeddings: none
  output_vocabulary: all
  dropout: 0
  init: bahdanau
training:
  epochs: 5
  batch_sentences: 80
  max_length: 50
  loss_per: batch
optimizer:
  name: adadelta
  learning_rate: 1.0
  rho: 0.95
  epsilon: 1.0e-6
  clip_norm: 1.0
