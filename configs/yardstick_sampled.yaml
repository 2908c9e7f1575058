# The yardstick with the sampled softmax, and with one embedding dropout mask for each piece of a batch.
extends: yardstick.yaml
model:
  drop_embeddings_by: piece
training:
  precision: auto
  sampled_softmax: 400
