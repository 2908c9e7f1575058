"""What `Translator` is made of: from text to batches for search, and from what search found to text."""
