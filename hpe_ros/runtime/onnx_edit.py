"""Small edits to ONNX graphs."""

import graphlib
import itertools
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_LARGE_WEIGHT = 1000  # values; smaller ones, such as biases, keep their precision at little cost


def store_weights_as_half(model: onnx.ModelProto) -> onnx.ModelProto:
    """Halves the file. The arithmetic stays in float32."""
    for weight in model.graph.initializer:
        if weight.data_type == TensorProto.FLOAT and np.prod(weight.dims) > _LARGE_WEIGHT:
            name = weight.name
            weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), f"{name}/half"))
            model.graph.node.insert(0, helper.make_node("Cast", [weight.name], [name], to=TensorProto.FLOAT))
    return model


class Builder:
    """Appends nodes to a model. Only operators whose form is the same from opset 11 on are used with it."""

    def __init__(self, model: onnx.ModelProto, prefix: str) -> None:
        self.model = model
        self._names = (f"hpe/{prefix}/{number}" for number in itertools.count())

    def op(self, kind: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Inputs are tensor names, or constants: Python ints become int64, and floats float32."""
        return self.ops(kind, *inputs, outputs=[output or next(self._names)], **attributes)[0]

    def ops(self, kind: str, *inputs: Any, outputs: list[str], **attributes: Any) -> list[str]:
        """As `op`, for an operator with several outputs."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.model.graph.node.append(helper.make_node(kind, names, outputs, next(self._names), **attributes))
        return outputs

    def top(self, values: str, count: Any) -> list[str]:
        """The largest values of a vector, and their indices."""
        return self.ops("TopK", values, count, outputs=[next(self._names), next(self._names)], axis=0)

    def part(self, tensor: str, start: int, stop: int, axis: int) -> str:
        """The elements from `start` up to `stop` along an axis."""
        return self.op("Slice", tensor, [start], [stop], [axis])

    def initializer(self, array: np.ndarray) -> str:
        """A constant that keeps the array's own type."""
        name = next(self._names)
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        return name

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        return self.initializer(array.astype(np.float32 if array.dtype.kind == "f" else np.int64))


def weights_of(model: onnx.ModelProto) -> dict[str, onnx.TensorProto]:
    """Initializers by name, with what exporters write in their place: Constant and Identity. Nodes must be sorted."""
    weights = {weight.name: weight for weight in model.graph.initializer}
    for node in model.graph.node:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            weights[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    return weights


def shape_of(value: onnx.ValueInfoProto) -> list[int]:
    """A free dimension is 0."""
    return [max(dimension.dim_value, 0) for dimension in value.type.tensor_type.shape.dim]


def real_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    """Older exporters list the weights among the inputs too."""
    weights = {weight.name for weight in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def tidy(model: onnx.ModelProto) -> onnx.ModelProto:
    """Sorts the nodes, and drops what the outputs don't need, with shape notes that edits have outdated."""
    graph = model.graph
    makers = {name: index for index, node in enumerate(graph.node) for name in node.output}
    needs: dict[int, list[int]] = {}
    waiting = [makers[value.name] for value in graph.output]
    while waiting:
        index = waiting.pop()
        if index not in needs:
            needs[index] = [makers[name] for name in _reads(graph.node[index]) if name in makers]
            waiting += needs[index]
    nodes = [graph.node[index] for index in graphlib.TopologicalSorter(needs).static_order()]
    used = {name for node in nodes for name in _reads(node)}
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes)
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in used:
            del graph.initializer[index]
    return model


def _reads(node: onnx.NodeProto) -> list[str]:
    """Including what the branches of an If read from outside."""
    inner = [name for attribute in node.attribute for child in attribute.g.node for name in _reads(child)]
    return [*node.input, *inner]
