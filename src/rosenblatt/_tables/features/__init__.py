"""From cells to features. Each column type has one encoder, in a module of its own."""
