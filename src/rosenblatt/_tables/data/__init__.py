"""Training data: reading it once, keeping it in memory or on disk, and splitting it."""
