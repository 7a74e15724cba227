"""The points as the solvers see them, with an exact way back to the user's numbers."""
