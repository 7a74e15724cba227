"""Files: one reader that yields batches, the column encoding, model files and ONNX."""
