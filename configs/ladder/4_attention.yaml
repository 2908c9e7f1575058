# Global attention with the location score.
extends: 3_dropout.yaml
model:
  input_feeding: false
  attention:
    score: location
