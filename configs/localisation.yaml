# For software strings and manuals, where sentences resemble each other: it learns to follow a near match of --memory.
extends: luong_general.yaml
training:
  match_hints: true
