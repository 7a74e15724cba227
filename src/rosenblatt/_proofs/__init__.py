"""Separability: its questions, their solvers, the verifier, certificates and the report."""
