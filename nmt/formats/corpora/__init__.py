"""Corpora: from the bytes of a file to sentence pairs. `readers.py` chooses the reader."""
