"""From a source of rows, through its encoders, to a trained and evaluated model."""
