"""From a user's parallel text to a prepared folder of token ids, and back. Nothing here needs torch."""
