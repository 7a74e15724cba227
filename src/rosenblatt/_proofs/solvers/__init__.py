"""The searches for hyperplanes, witnesses and bounds. What they find is checked elsewhere."""
