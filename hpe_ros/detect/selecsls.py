"""The project's own network on a SelecSLS trunk, from `hpe train pose`. Its graph holds its decoder."""

import onnx

from hpe_ros.common.skeleton import JOINT_NAMES
from hpe_ros.errors import HpeError
from hpe_ros.runtime.onnx_edit import Builder

FIXED_SIZE_ONLY = True
STRIDES = ()  # it runs at the size that it was fitted to
OUTPUT = "people"
METADATA = {
    "hpe_family": "selecsls",
    "hpe_format": "1",
    "input": "1 x 3 x height x width, float32, BGR from 0 to 255; the image at the top left, padded with 114",
    "output": "a row a candidate: left, top, right, bottom, score, then u, v and confidence for each joint",
    "joints": " ".join(JOINT_NAMES),
}


def recognises(model: onnx.ModelProto) -> bool:
    given = {entry.key: entry.value for entry in model.metadata_props}
    if given.get("hpe_format", METADATA["hpe_format"]) != METADATA["hpe_format"]:
        raise HpeError(f"This model is in format {given['hpe_format']}, from a later hpe_ros. Update the package.")
    return given.get("hpe_family") == METADATA["hpe_family"]


def prepare_input(build: Builder, bgr: str) -> str:
    return bgr


def proposals(build: Builder, score_floor: float, sparse: bool) -> str:
    return OUTPUT
