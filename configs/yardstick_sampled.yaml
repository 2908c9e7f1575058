# The yardstick with the sampled softmax.
extends: yardstick.yaml
training:
  sampled_softmax: 800
