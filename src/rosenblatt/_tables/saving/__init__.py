"""Model files and their migrations, certificates, and ONNX export."""
