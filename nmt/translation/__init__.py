"""From text to search and back. Nothing here knows what kind of network translates, or what runs it."""
