"""Computes YOLO's box and keypoint heads only at the anchors whose score is high enough to matter.

Each head is 3x3, 3x3, 1x1, so an anchor's values depend on the 5x5 features around it. Those patches are stacked
along a third axis, run through the same weights, and put back in their places. No result changes.

This saves 15 to 19% of YOLO11n-pose's CPU time in FP32, on mosaics from 384 x 256 to 640 x 640.
"""

import math

import numpy as np
import onnx
from onnx import TensorProto

from hpe_ros.runtime.onnx_edit import Builder

_ROUND_TO = 32  # anchors; a count that seldom changes spares the runtime from planning again
_REACH = np.arange(-2, 3)  # cells around an anchor that its values depend on
_LOGIT_MARGIN = 0.1  # below the score floor, so that rounding loses no anchor
_SCORE_HEAD, _BOX_HEAD, _KEYPOINT_HEAD = "cv3", "cv2", "cv4"  # Ultralytics' names
_KERNELS = (3, 3, 1)


def make_sparse(build: Builder, score_floor: float) -> None:
    """Leaves alone a model whose heads are not laid out as YOLOv8's and YOLO11's are."""
    nodes = list(build.model.graph.node)
    makers = {name: node for node in nodes for name in node.output}
    # Only the finest level: the others have so few anchors that computing them all is as fast.
    ends = [
        [node for node in nodes if node.name.endswith(f"/{head}.0/{head}.0.2/Conv")]
        for head in (_SCORE_HEAD, _BOX_HEAD, _KEYPOINT_HEAD)
    ]
    if any(len(found) != 1 for found in ends):
        return
    score_end, box_end, keypoint_end = (found[0] for found in ends)
    box_head = _convolutions(box_end, makers)
    keypoint_head = _convolutions(keypoint_end, makers)
    if not (box_head and keypoint_head and box_head[0].input[0] == keypoint_head[0].input[0]):
        return

    op = build.op
    features = box_head[0].input[0]
    grid = build.part(op("Shape", features), 2, 4, axis=0)
    height, width = build.part(grid, 0, 1, axis=0), build.part(grid, 1, 2, axis=0)
    cells = op("Mul", height, width)
    anchors = _best_anchors(build, score_end.output[0], cells, score_floor)
    patches, inside = _patches(build, features, anchors, height, width)
    # Anchors that aren't computed get the first one's values. Their scores keep them out of any result.
    slots = op("ScatterElements", op("Expand", [0], cells), anchors, op("Range", 0, op("Size", anchors), 1))
    for head in (box_head, keypoint_head):
        values = _run_head(build, head, patches, inside)
        spread = op("Gather", op("Reshape", values, [0, 0, -1]), slots, axis=2)
        output = head[-1].output[0]
        head[-1].output[0] = f"{output}/dense"
        op("Reshape", spread, op("Concat", [1, -1], grid, axis=0), output=output)


def _convolutions(last: onnx.NodeProto, makers: dict[str, onnx.NodeProto]) -> list[onnx.NodeProto]:
    """The three convolutions of a head, if a SiLU follows each of the first two. Otherwise none."""
    head = [last]
    for _ in range(2):
        product = makers.get(head[0].input[0])
        if product is None or product.op_type != "Mul":
            return []
        convolution, gate = (makers.get(name) for name in product.input)
        if not (convolution and gate and gate.op_type == "Sigmoid" and gate.input[0] == convolution.output[0]):
            return []
        head.insert(0, convolution)
    forms = [{a.name: list(a.ints) or a.i for a in node.attribute} for node in head]
    expected = [
        {"dilations": [1, 1], "group": 1, "kernel_shape": [k, k], "pads": [k // 2] * 4, "strides": [1, 1]}
        for k in _KERNELS
    ]
    return head if forms == expected else []


def _best_anchors(build: Builder, logits: str, cells: str, score_floor: float) -> str:
    """(K,) indices of cells: all that reach the score floor, and the next best up to a round number."""
    op = build.op
    least_logit = math.log(score_floor / (1 - score_floor)) - _LOGIT_MARGIN
    flat = op("Reshape", logits, [-1])
    count = op("ReduceSum", op("Cast", op("Greater", flat, least_logit), to=TensorProto.INT64))
    rounded_up = op("Mul", op("Add", op("Div", count, _ROUND_TO), 1), _ROUND_TO)
    return build.top(flat, op("Min", rounded_up, cells))[1]


def _patches(build: Builder, features: str, anchors: str, height: str, width: str) -> tuple[str, str]:
    """The features around each anchor, (1, channels, 5, 5, K), and which of them lie inside the grid, (5, 5, K)."""
    op = build.op

    def within(index: str, end: str) -> str:
        return op("And", op("Greater", index, -1), op("Less", index, end))

    row = op("Div", anchors, width)
    column = op("Sub", anchors, op("Mul", row, width))
    y = op("Add", row, _REACH[:, None, None])
    x = op("Add", column, _REACH[None, :, None])
    inside = op("And", within(y, height), within(x, width))
    places = op("Mul", op("Add", op("Mul", y, width), x), op("Cast", inside, to=TensorProto.INT64))
    mask = op("Cast", inside, to=TensorProto.FLOAT)  # stands for the convolutions' zero padding
    table_shape = op("Concat", [1], op("Mul", height, width), [-1], axis=0)
    table = op("Reshape", op("Transpose", features, perm=[0, 2, 3, 1]), table_shape)
    patches = op("Transpose", op("Gather", table, places, axis=1), perm=[0, 4, 1, 2, 3])
    return op("Mul", patches, mask), mask


def _run_head(build: Builder, head: list[onnx.NodeProto], patches: str, inside: str) -> str:
    """(1, outputs, 1, 1, K)"""
    op = build.op

    def convolve(values: str, layer: int) -> str:
        _, weights, *bias = head[layer].input
        side = _KERNELS[layer]
        return op("Conv", values, op("Reshape", weights, [0, 0, side, side, 1]), *bias)

    def silu(values: str) -> str:
        return op("Mul", values, op("Sigmoid", values))

    middle = op("Slice", inside, [1, 1], [4, 4], [0, 1])
    first = op("Mul", silu(convolve(patches, 0)), middle)
    second = silu(convolve(first, 1))
    return convolve(second, 2)
