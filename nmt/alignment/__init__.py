"""Word alignment: links from a model's attention, and their error rate."""
