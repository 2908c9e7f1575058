# For software strings and manuals, which are translated with a glossary.
extends: luong_general.yaml
training:
  term_hints: true  # it learns to inflect a glossary's terms, which costs about 0.65 BLEU on plain text
