"""Scoring systems against references, with sacreBLEU."""
