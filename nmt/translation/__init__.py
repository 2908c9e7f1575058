"""From text to ids and back, as plain functions between frozen values. pipeline.py puts them in order."""
