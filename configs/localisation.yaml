# For software strings and manuals, where sentences resemble each other: it learns to follow a near match of --memory.
extends: luong_general.yaml
training:
  term_hints: true  # it learns to inflect a glossary's terms, which costs about 0.65 BLEU on plain text
  match_hints: true
