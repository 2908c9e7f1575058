"""What runs a network. A back end is imported when a model needs it, so nothing above imports torch."""
