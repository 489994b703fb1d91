"""Runs a network on OpenVINO or TensorRT."""
