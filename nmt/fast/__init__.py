"""The tuned paths. They borrow the model's parameters and give its results, only sooner.

Shapes are those of `nmt.model`; G is the width of a cell's gates, and W that of the source span in view.
"""
