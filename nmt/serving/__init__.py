"""`nmt serve`: LibreTranslate's protocol, and a page that shows attention."""
