"""Pairs that are made and not given. Each kind is a `PairSource`, and `nmt.training.curriculum` alone names them."""
