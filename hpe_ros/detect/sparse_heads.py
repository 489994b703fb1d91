"""Computes YOLO's box and keypoint heads only at the anchors whose score is high enough to matter.

Each head is 3x3, 3x3, 1x1, so an anchor's values depend on the 5x5 features around it. Those patches are stacked
along a third axis, run through the same weights, and put back in their places. No result changes.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto

from hpe_ros.runtime.onnx_edit import Builder

_ROUND_TO = 32  # anchors; a count that seldom changes spares the runtime from planning again
_REACH = np.arange(-2, 3)


def make_sparse(build: Builder, score_floor: float) -> None:
    """Leaves alone a model whose heads are not laid out as YOLOv8's and YOLO11's are."""
    nodes = list(build.model.graph.node)
    makers = {name: node for node in nodes for name in node.output}
    # Only the finest level: the others have so few anchors that computing them all is as fast.
    ends = [[node for node in nodes if node.name.endswith(f"/cv{head}.0/cv{head}.0.2/Conv")] for head in (3, 2, 4)]
    if all(len(found) == 1 for found in ends):
        chains = [_chain(found[0], makers) for found in ends[1:]]
        if all(chains) and chains[0][0].input[0] == chains[1][0].input[0]:
            _replace(build, ends[0][0].output[0], chains, math.log(score_floor / (1 - score_floor)))


def _chain(last: onnx.NodeProto, makers: dict[str, onnx.NodeProto]) -> list[onnx.NodeProto]:
    """The three convolutions of a head, if a SiLU follows each of the first two."""
    chain = [last]
    for _ in range(2):
        product = makers.get(chain[0].input[0])
        convolution, gate = (
            (makers.get(name) for name in product.input) if product and product.op_type == "Mul" else (None, None)
        )
        if not (convolution and gate and gate.op_type == "Sigmoid" and gate.input[0] == convolution.output[0]):
            return []
        chain.insert(0, convolution)
    forms = [{a.name: list(a.ints) or a.i for a in node.attribute} for node in chain]
    expected = [
        {"dilations": [1, 1], "group": 1, "kernel_shape": [k, k], "pads": [k // 2] * 4, "strides": [1, 1]}
        for k in (3, 3, 1)
    ]
    return chain if forms == expected else []


def _replace(build: Builder, logits: str, chains: list[list[onnx.NodeProto]], least_logit: float) -> None:
    op, features = build.op, chains[0][0].input[0]
    grid = build.part(op("Shape", features), 2, 4, 0)
    height, width = build.part(grid, 0, 1, 0), build.part(grid, 1, 2, 0)
    cells, flat = op("Mul", height, width), op("Reshape", logits, [-1])
    count = op("ReduceSum", op("Cast", op("Greater", flat, least_logit - 0.1), to=TensorProto.INT64))
    anchors = build.top(flat, op("Min", op("Mul", op("Add", op("Div", count, _ROUND_TO), 1), _ROUND_TO), cells))[1]

    row = op("Div", anchors, width)
    y, x = (
        op("Add", row, _REACH[:, None, None]),
        op("Add", op("Sub", anchors, op("Mul", row, width)), _REACH[None, :, None]),
    )
    inside = op(
        "And",
        *(op("And", op("Greater", value, -1), op("Less", value, end)) for value, end in ((y, height), (x, width))),
    )
    places = op("Mul", op("Add", op("Mul", y, width), x), op("Cast", inside, to=TensorProto.INT64))
    mask = op("Cast", inside, to=TensorProto.FLOAT)  # stands for the convolutions' zero padding
    table = op("Reshape", op("Transpose", features, perm=[0, 2, 3, 1]), op("Concat", [1], cells, [-1], axis=0))
    patches = op("Mul", op("Transpose", op("Gather", table, places, axis=1), perm=[0, 4, 1, 2, 3]), mask)
    slots = op("ScatterElements", op("Expand", [0], cells), anchors, op("Range", 0, op("Size", anchors), 1))

    for chain in chains:
        values = patches
        for depth, node in enumerate(chain):
            side = 3 if depth < 2 else 1
            values = op("Conv", values, op("Reshape", node.input[1], [0, 0, side, side, 1]), *node.input[2:])
            if depth < 2:
                values = op("Mul", values, op("Sigmoid", values))
            if depth == 0:
                values = op("Mul", values, op("Slice", mask, [1, 1], [4, 4], [0, 1]))
        # Anchors that weren't computed get the first one's values. Their scores keep them out of any result.
        spread = op("Gather", op("Reshape", values, [0, 0, -1]), slots, axis=2)
        output, chain[-1].output[0] = chain[-1].output[0], f"{chain[-1].output[0]}/dense"
        op("Reshape", spread, op("Concat", [1, -1], grid, axis=0), output=output)
