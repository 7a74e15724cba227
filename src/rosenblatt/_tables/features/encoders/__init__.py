"""One encoder for each operation. It trains the operation, and applies it to whole columns."""
