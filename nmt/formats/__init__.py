"""Users' files, as corpora and as documents: from bytes to pairs or units, and back."""
