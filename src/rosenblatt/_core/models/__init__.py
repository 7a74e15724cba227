"""Fitted models as plain data, and prediction. NumPy only, so that predicting starts fast."""
