"""ONNX files: what they say about themselves, and running them."""
