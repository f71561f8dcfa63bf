"""What runs a trained network: ONNX Runtime, torch, or an ensemble of either."""
