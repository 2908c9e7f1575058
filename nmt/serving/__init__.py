"""`nmt serve`: answers LibreTranslate's protocol, and serves a page that shows attention."""
