# The Transformer at the base size of Vaswani et al. 2017, for a GPU and a corpus of 200,000 pairs or more.
# With half this feed-forward width, these settings scored 37.9 BLEU on Hansards in 2,753 steps.
extends: transformer.yaml
model:
  embedding_size: 512
  hidden_size: 512
  layers: 6
  feed_forward_size: 2048
  encoder:
    self_attention_heads: 8
  dropout: 0.1
training:
  epochs: auto
  batch_tokens: 8192
optimizer:
  learning_rate: 0.001
schedule:
  warmup_steps: 500
