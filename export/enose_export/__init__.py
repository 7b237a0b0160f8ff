"""ONNX, fixed-point tables, the integer reference and the bundle."""
