"""From ids to ids: batches, workers and ensembles. Nothing here knows of text."""
