"""Training, without scikit-learn: algorithm and checked arrays in, a plain model out."""
