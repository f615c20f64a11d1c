"""Running a network: devices, CUDA graphs, ONNX export and model folders."""
