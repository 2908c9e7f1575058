# The baseline that followed the two papers, at the size of Transformer-Tiny (Wu et al. 2021).
# Its annotations do not start small as the RNNs' do, which would cost it 6 BLEU in 600 steps on Multi30k.
extends: base.yaml
model:
  decoder: transformer
  embedding_size: 128
  hidden_size: 128
  layers: 4
  embedding_scale: 16
  dropout: 0.15  # the rule behind auto was measured on RNNs
training:
  epochs: 20
optimizer:
  learning_rate: 0.003
  embedding_rate_factor: 3
  weight_decay: 0.1
schedule:
  warmup_steps: 300
