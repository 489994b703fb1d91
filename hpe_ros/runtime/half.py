"""Puts a network's trunk in FP16, for a strongly typed TensorRT build. Coordinates and decoding stay in FP32."""

import onnx
from onnx import TensorProto

from hpe_ros.runtime.onnx_edit import Builder, tidy

# Operators that stay in FP16 when their inputs are, and how many of their first inputs are data.
_FOLLOWERS = {
    "Relu": 1, "LeakyRelu": 1, "Sigmoid": 1, "HardSigmoid": 1, "HardSwish": 1, "MaxPool": 1, "Resize": 1,
    "Split": 1, "Slice": 1, "Add": 2, "Mul": 2, "Concat": None,
}  # fmt: skip


def with_half_trunk(model: onnx.ModelProto) -> onnx.ModelProto:
    """The trunk is every convolution up to the last that looks at neighbouring pixels. Nodes must be sorted."""
    if any(weight.data_type == TensorProto.FLOAT16 for weight in model.graph.initializer):
        return model
    nodes, build = list(model.graph.node), Builder(model, "half")
    trunk = _trunk(nodes)
    halves: dict[str, str] = {}  # tensors that are made in FP16
    casts: dict[str, str] = {}
    for node in nodes:
        is_trunk = node.op_type == "Conv" and node.output[0] in trunk
        data = list(node.input) if is_trunk else list(node.input)[: _FOLLOWERS.get(node.op_type, 0)]
        if not is_trunk and not (data and all(name in halves for name in data)):
            continue
        for index, name in enumerate(data):
            if name not in halves and name not in casts:
                casts[name] = build.op("Cast", name, to=TensorProto.FLOAT16)
            node.input[index] = halves.get(name) or casts[name]
        for index, name in enumerate(node.output):
            node.output[index] = halves[name] = f"{name}/half"
            build.op("Cast", halves[name], to=TensorProto.FLOAT, output=name)  # dropped again if nothing reads it
    return tidy(model)


def _trunk(nodes: list[onnx.NodeProto]) -> set[str]:
    needed: set[str] = set()
    for node in reversed(nodes):
        spatial = node.op_type == "Conv" and any(a.name == "kernel_shape" and max(a.ints) > 1 for a in node.attribute)
        if spatial or needed.intersection(node.output):
            needed.update(node.input, node.output)
    return needed
