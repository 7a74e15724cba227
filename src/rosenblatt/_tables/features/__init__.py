"""From cells to features. Each kind of column has one encoder, in a module of its own."""
