"""Runs an engine's ONNX graph in PyTorch, for a GPU on which TensorRT won't run.

Every shape is fixed, so the first call works out all that doesn't depend on the input. Later calls only queue
kernels, which a CUDA graph can capture.
"""

import math

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from torch.nn import functional

_TYPES = {
    TensorProto.FLOAT: torch.float32, TensorProto.FLOAT16: torch.float16, TensorProto.INT64: torch.int64,
    TensorProto.BOOL: torch.bool,
}  # fmt: skip
# The first input that is a setting, and so stays on the host.
_FIRST_SETTING = {"Reshape": 1, "Slice": 1, "Split": 1, "TopK": 1, "Resize": 1, "Expand": 1, "Tile": 1, "Clip": 1}


def _slice(x, starts, ends, axes, steps=None):
    index = [slice(None)] * x.ndim
    for start, end, axis, step in zip(starts, ends, axes, steps or [1] * len(axes), strict=True):
        index[axis] = slice(start, end, step)
    return x[tuple(index)]


def _gather(x, indices, axis=0):
    axis %= x.ndim
    picked = x.index_select(axis, indices.flatten() % x.shape[axis])
    return picked.reshape((*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :]))


def _unsqueeze(x, axes):
    return x.reshape(np.expand_dims(np.empty(tuple(x.shape), bool), axes).shape)


def _reduction(function):
    return lambda x, axes, keepdims=1: function(x, axes, bool(keepdims))


def _gemm(x, weights, bias, **form):
    return functional.linear(x, weights if form.get("transB") else weights.T, bias)


_SAME_IN_TORCH = [
    "Add", "Sub", "Mul", "Div", "Pow", "Neg", "Abs", "Exp", "Sqrt", "Sin", "Cos", "Erf", "Relu", "Sigmoid", "MatMul",
    "Greater", "Less", "Where", "Tile",
]  # fmt: skip
_OPERATORS = {name: getattr(torch, name.lower()) for name in _SAME_IN_TORCH} | {
    "Min": torch.minimum,
    "Max": torch.maximum,
    "Equal": torch.eq,
    "Clip": torch.clamp,
    "Identity": lambda x: x,
    "Cast": lambda x, to: x.to(_TYPES[to]),
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": lambda x, weights, bias=None, *, strides, pads, dilations, group, **_: functional.conv2d(
        x, weights, bias, strides, pads[:2], dilations, group
    ),
    "MaxPool": lambda x, kernel_shape, strides, pads, **_: functional.max_pool2d(x, kernel_shape, strides, pads[:2]),
    "Resize": lambda x, roi, scales, **_: functional.interpolate(x, scale_factor=scales[2:]),
    "Reshape": lambda x, shape, **_: x.reshape([side or x.shape[axis] for axis, side in enumerate(shape)]),
    "Flatten": lambda x, axis: x.reshape(math.prod(x.shape[:axis]), -1),
    "Expand": lambda x, shape: x.expand(np.broadcast_shapes(tuple(x.shape), tuple(shape))),
    "Transpose": lambda x, perm: x.permute(perm),
    "Split": lambda x, split, axis: x.split(split, axis),
    "Softmax": lambda x, axis: x.softmax(axis),
    "TopK": lambda x, count, axis, **_: x.topk(count[0], axis),
    "ReduceSum": _reduction(torch.sum),
    "ReduceMean": _reduction(torch.mean),
    "ReduceMax": _reduction(torch.amax),
    "Slice": _slice,
    "Gather": _gather,
    "Unsqueeze": _unsqueeze,
    "Gemm": _gemm,
}


class TorchGraph:
    def __init__(self, serialized, device):
        model = onnx.load_from_string(serialized)
        self._graph = model.graph
        self._opsets = model.opset_import
        self._device = device
        self._constants = {weight.name: numpy_helper.to_array(weight) for weight in model.graph.initializer}
        self._uploaded = {}

    def __call__(self, mosaic):
        values = {self._graph.input[0].name: mosaic}
        for node in self._graph.node:
            if node.output[0] in self._constants:
                continue
            if not any(name in values for name in node.input):
                self._constants.update(zip(node.output, self._fold(node), strict=True))
            elif node.op_type == "Shape":
                self._constants[node.output[0]] = np.array(values[node.input[0]].shape)
            else:
                attributes = {a.name: helper.get_attribute_value(a) for a in node.attribute}
                inputs = [self._input(node, index, values) for index in range(len(node.input))]
                result = _OPERATORS[node.op_type](*inputs, **attributes)
                values.update(zip(node.output, [result] if torch.is_tensor(result) else result, strict=True))
        return values[self._graph.output[0].name]

    def _fold(self, node):
        inputs = {name: self._constants[name] for name in node.input if name}
        ends = ([helper.make_empty_tensor_value_info(name) for name in names] for names in (inputs, node.output))
        model = helper.make_model(helper.make_graph([node], "one node", *ends), opset_imports=self._opsets)
        return [np.asarray(result) for result in ReferenceEvaluator(model).run(None, inputs)]

    def _input(self, node, index, values):
        name = node.input[index]
        if not name or name in values:
            return values.get(name)
        if index >= _FIRST_SETTING.get(node.op_type, math.inf):
            return self._constants[name].tolist()
        if name not in self._uploaded:
            self._uploaded[name] = torch.tensor(self._constants[name], device=self._device)
        return self._uploaded[name]
