"""A model as a small folder to hand on, with a model card."""

from nmt.export.folder import export_model

__all__ = ["export_model"]
