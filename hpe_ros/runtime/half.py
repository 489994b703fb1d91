"""Mixed precision for a strongly typed TensorRT build: the trunk in FP16, and the decoding in FP32.

FP16 holds a coordinate above 512 only to half a pixel, so nothing that computes one is converted.
"""

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from hpe_ros.runtime.onnx_edit import Builder, tidy, weights_of

# Operators that stay in FP16 when their inputs are, and how many of their first inputs are data. None is all.
_FOLLOWERS = {
    "Relu": 1, "LeakyRelu": 1, "Sigmoid": 1, "HardSigmoid": 1, "HardSwish": 1, "MaxPool": 1, "Resize": 1,
    "Split": 1, "Slice": 1, "Add": 2, "Mul": 2, "Concat": None,
}  # fmt: skip


def in_float32(model: onnx.ModelProto) -> onnx.ModelProto:
    """Edits a model that was exported in FP16, so that the runtime chooses the precision as for any other."""
    graph = model.graph
    attributes = [attribute for node in graph.node for attribute in node.attribute]
    for tensor in (*graph.initializer, *(attribute.t for attribute in attributes)):
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for attribute in attributes:
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for value in (*graph.input, *graph.output, *graph.value_info):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT16:
            value.type.tensor_type.elem_type = TensorProto.FLOAT
    return model


def with_half_trunk(model: onnx.ModelProto) -> onnx.ModelProto:
    """Edits `model`, which must be in FP32, with its nodes sorted.

    The trunk is every convolution up to the last that looks at neighbouring pixels.
    """
    nodes = list(model.graph.node)
    build = Builder(model, "half")
    weights = weights_of(model)
    trunk = _trunk(nodes)
    made_in_half: set[str] = set()
    half_names: dict[str, str] = {}  # each tensor's FP16 form

    def as_half(name: str) -> str:
        if name not in half_names:
            if name in weights:  # TensorRT fuses a convolution best when its weights are plain constants
                half_names[name] = build.initializer(numpy_helper.to_array(weights[name]).astype(np.float16))
            else:
                half_names[name] = build.op("Cast", name, to=TensorProto.FLOAT16)
        return half_names[name]

    for node in nodes:
        if node.op_type == "Conv" and node.output[0] in trunk:
            data = list(node.input)
        else:
            data = list(node.input)[: _FOLLOWERS.get(node.op_type, 0)]
            if not data or not made_in_half.issuperset(data):
                continue
        for index, name in enumerate(data):
            node.input[index] = as_half(name)
        for index, name in enumerate(node.output):
            made_in_half.add(name)
            half_names[name] = f"{name}/half"
            node.output[index] = half_names[name]
            build.op("Cast", half_names[name], to=TensorProto.FLOAT, output=name)  # dropped if nothing reads it
    return tidy(model)


def _trunk(nodes: list[onnx.NodeProto]) -> set[str]:
    """The names of all tensors that a convolution larger than 1 x 1 makes or depends on."""
    needed: set[str] = set()
    for node in reversed(nodes):
        spatial = node.op_type == "Conv" and any(a.name == "kernel_shape" and max(a.ints) > 1 for a in node.attribute)
        if spatial or needed.intersection(node.output):
            needed.update(node.input, node.output)
    return needed
