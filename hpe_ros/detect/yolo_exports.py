"""The forms in which Ultralytics exports a pose model, and the edits that let each run on both runtimes."""

from enum import Enum

import onnx

from hpe_ros.errors import HpeError
from hpe_ros.runtime.onnx_edit import Builder, shape_of

EXPORT_LINE = "yolo export model=MODEL.pt format=onnx dynamic=True"
ANCHOR_ROWS, LIST_COLUMNS = 56, 57
_NETWORK_NODES = "/model/model."  # how their names begin, when NMS is wrapped around the network


class Form(Enum):
    ANCHORS = "(1, 56, anchors): centre, size, score and keypoints"
    LIST = "(1, N, 57): corners, score, class and keypoints"


def output_form(model: onnx.ModelProto) -> Form | None:
    """None for any other model. Where the output's shape is left open, Ultralytics' metadata tells."""
    shape = shape_of(model.graph.output[0])
    if len(shape) != 3:
        return None
    if shape[1] == ANCHOR_ROWS:
        return Form.ANCHORS
    if shape[2] == LIST_COLUMNS:
        return Form.LIST
    details = _details(model)
    if any(shape[1:]) or details.get("kpt_shape") != "[17, 3]":
        return None
    if details.get("end2end") == "True" or has_nms(model):
        return Form.LIST
    return Form.ANCHORS if _has_one_class(model) else None


def has_nms(model: onnx.ModelProto) -> bool:
    return any(node.op_type == "NonMaxSuppression" for node in model.graph.node)


def anchors_before_nms(build: Builder) -> str:
    """In the form ANCHORS, for an export with nms=True. That NMS drops weak sightings, and no engine can hold it."""
    nodes = list(build.model.graph.node)
    makers = {name: node for node in nodes for name in node.output}
    try:
        last = [node for node in nodes if node.op_type == "Concat" and node.name.startswith(_NETWORK_NODES)][-1]
        unscaled_box = makers[makers[last.input[0]].input[0]]
        box_parts = [makers[name].op_type for name in unscaled_box.input]
    except LookupError:
        box_parts = []
    if box_parts != ["Sub", "Add"] or not _has_one_class(build.model):  # the anchor less and plus its distances
        raise HpeError(f"This model's own NMS can't be taken out. Export it again: {EXPORT_LINE}")
    op, rows = build.op, last.output[0]
    low, high = build.part(rows, 0, 2, axis=1), build.part(rows, 2, 4, axis=1)
    centres, sizes = op("Mul", op("Add", low, high), 0.5), op("Sub", high, low)
    return op("Concat", centres, sizes, build.part(rows, 4, ANCHOR_ROWS, axis=1), axis=1)


def gather_whole_rows(build: Builder) -> None:
    """An end-to-end head picks rows by a GatherElements after a Slice, which OpenVINO refuses. A Gather will do."""
    nodes = list(build.model.graph.node)
    makers = {name: node for node in nodes for name in node.output}
    for node in nodes:
        if node.op_type == "GatherElements" and [attribute.i for attribute in node.attribute] == [1]:
            repeat = makers.get(node.input[1])
            if repeat and repeat.op_type in ("Expand", "Tile"):
                node.op_type = "Gather"
                node.input[1] = build.op("Reshape", repeat.input[0], [-1])


def _has_one_class(model: onnx.ModelProto) -> bool:
    """Each further class adds a row."""
    return "," not in _details(model).get("names", "")


def _details(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}
