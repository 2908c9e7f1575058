# A recipe for Tatoeba's 23,000 Chinese-English pairs. Ten minutes is some twenty epochs of such short sentences,
# so it has more regularisation than base.yaml.
extends: luong_general.yaml
model:
  embedding_size: 256
  hidden_size: 256
  dropout: 0.3
  word_dropout: 0.05
  drop_embeddings_by: piece
training:
  max_minutes: 10
  epochs: 30  # or a fast machine would overtrain
  subword_sampling: 0.1  # a word is sometimes seen as its characters
  subword_sampling_side: source
  made_pairs: 0.25  # Chinese gives fewer clues to what a protected span is
