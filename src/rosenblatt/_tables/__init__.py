"""A table's model through its whole life. `model.py` has its owner, and is the place to start."""
