"""YOLO-pose, as Ultralytics exports it: RGB from 0 to 1 in, and either every anchor or a short list out."""

import numpy as np
import onnx

from hpe_ros.detect.sparse_heads import make_sparse
from hpe_ros.runtime.onnx_edit import Builder, shape_of

FIXED_SIZE_ONLY = False
MOST_CANDIDATES = 200
_ANCHOR_ROWS, _LIST_COLUMNS = 56, 57  # the list has a class after the score
_NMS_OVERLAP = 0.7


def recognises(model: onnx.ModelProto) -> bool:
    shape = shape_of(model.graph.output[0])
    return len(model.graph.output) == 1 and len(shape) == 3 and (shape[1] == _ANCHOR_ROWS or shape[2] == _LIST_COLUMNS)


def prepare_input(build: Builder, bgr: str) -> str:
    return build.op("Mul", build.op("Gather", bgr, [2, 1, 0], axis=1), 1 / 255)


def candidates(build: Builder, score_floor: float, sparse: bool) -> str:
    output = build.model.graph.output[0]
    if shape_of(output)[2] == _LIST_COLUMNS:
        rows = build.op("Reshape", output.name, [-1, _LIST_COLUMNS])
        return build.op("Gather", rows, np.delete(np.arange(_LIST_COLUMNS), 5), axis=1)
    if sparse:
        make_sparse(build, score_floor)
    rows = build.op("Transpose", build.op("Reshape", output.name, [_ANCHOR_ROWS, -1]), perm=[1, 0])
    centres, halves = build.part(rows, 0, 2, 1), build.op("Mul", build.part(rows, 2, 4, 1), 0.5)
    corners = build.op("Concat", build.op("Sub", centres, halves), build.op("Add", centres, halves), axis=1)
    chosen = build.op(
        "NonMaxSuppression",
        build.op("Reshape", corners, [1, -1, 4]),
        build.op("Reshape", build.part(rows, 4, 5, 1), [1, 1, -1]),
        [MOST_CANDIDATES], [_NMS_OVERLAP], [score_floor],
    )  # fmt: skip
    chosen = build.op("Gather", chosen, 2, axis=1)
    rest = build.part(build.op("Gather", rows, chosen, axis=0), 4, _ANCHOR_ROWS, 1)
    return build.op("Concat", build.op("Gather", corners, chosen, axis=0), rest, axis=1)
