"""Runs a network on OpenVINO or TensorRT: arrays in, arrays out.

cpu         OpenVINO
engines     builds TensorRT engines, and caches them; needs no GPU
gpu         runs an engine, and replays GPU work as a CUDA graph; imports torch
onnx_edit   edits ONNX graphs; `fixed_nms` and `half` use it to prepare a graph for TensorRT
"""
