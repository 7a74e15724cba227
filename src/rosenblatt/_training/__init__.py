"""Training, without scikit-learn: settings and checked arrays in, a plain model out."""
