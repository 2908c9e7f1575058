"""Documents: from the bytes of a file to units of text, and back. `readers.py` chooses the reader."""
