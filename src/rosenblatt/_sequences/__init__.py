"""Tagging sequences: their features, tag schemes, model and training."""
