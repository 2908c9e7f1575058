"""Users' files. `corpora/` reads pairs, `documents/` reads and writes units, and what both need lies here."""
