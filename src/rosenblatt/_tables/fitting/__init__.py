"""From a dataset to a model: searching, training, calibrating and checkpoints."""
