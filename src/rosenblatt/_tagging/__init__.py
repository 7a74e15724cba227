"""Tagging sequences: its files, training, pruning, saved state and report."""
