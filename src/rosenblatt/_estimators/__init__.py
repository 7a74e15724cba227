"""The scikit-learn face of the library: thin classes over `_training`."""
