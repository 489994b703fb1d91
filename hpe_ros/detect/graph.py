"""Gives every one-stage model the same form: a uint8 BGR mosaic in, and rows of proposals out."""

from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper

from hpe_ros.detect import rtmo, selecsls, yolo
from hpe_ros.detect.resizing import free_the_size
from hpe_ros.detect.yolo_exports import EXPORT_LINE
from hpe_ros.errors import HpeError
from hpe_ros.runtime.half import in_float32
from hpe_ros.runtime.onnx_edit import Builder, real_inputs, shape_of, tidy

MOSAIC, PROPOSALS = "mosaic", "proposals"  # the standard graph's input and output
# A family is a module with the constants and functions that rtmo.py has.
_FAMILIES = (selecsls, rtmo, yolo)
_OLDEST_OPSET = 11


@dataclass(frozen=True)
class PoseModel:
    """An ONNX file of a known family."""

    path: Path
    family: ModuleType
    fixed_size: tuple[int, int] | None  # width and height, unless the file leaves them open

    @staticmethod
    def inspect(path: Path) -> "PoseModel":
        """Tells the family from the file's inputs and outputs. Raises HpeError for any other file."""
        model = _load(path)
        inputs = [shape_of(value) for value in real_inputs(model)]
        takes_image = len(inputs) == 1 and len(inputs[0]) == 4 and inputs[0][:2] in ([0, 3], [1, 3])
        family = next((f for f in _FAMILIES if takes_image and model.graph.output and f.recognises(model)), None)
        if family is None:
            outputs = {value.name: shape_of(value) for value in model.graph.output}
            raise HpeError(
                f"{path} is no RTMO, YOLO-pose or SelecSLS model for one image and 17 keypoints: "
                f"its inputs are {inputs} and its outputs {outputs}. For YOLO, export with: {EXPORT_LINE}"
            )
        if max(entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")) < _OLDEST_OPSET:
            raise HpeError(f"{path} is too old a form of ONNX. Export it with opset {_OLDEST_OPSET} or later.")
        height, width = inputs[0][2:]
        if family.FIXED_SIZE_ONLY and not (width and height):
            raise HpeError(f"{path} doesn't state its input size. Export it with a fixed height and width.")
        return PoseModel(path, family, (width, height) if width and height else None)

    def standard_graph(self, size: tuple[int, int] | None, score_floor: float, sparse: bool = False) -> onnx.ModelProto:
        """The model from a (1, height, width, 3) uint8 BGR mosaic to proposals (N, 56).

        `size` is the width and height; None leaves them open, up to the file's own size if it has one, and may raise
        NotResizable. Proposals below `score_floor` may be left out.
        `sparse` allows shortcuts whose shapes depend on the data, which suit a CPU.
        """
        model = in_float32(_load(self.path))
        graph = model.graph
        original = real_inputs(model)[0]
        build = Builder(model, "standard")
        bgr = build.op("Transpose", build.op("Cast", MOSAIC, to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
        prepared = self.family.prepare_input(build, bgr)
        build.op("Cast", prepared, to=original.type.tensor_type.elem_type, output=original.name)
        if self.fixed_size and not size:
            free_the_size(build, bgr, self.fixed_size, self.family.STRIDES)
        build.op("Identity", self.family.proposals(build, score_floor, sparse), output=PROPOSALS)
        width, height = size or ("width", "height")
        del graph.input[:], graph.output[:]
        graph.input.append(helper.make_tensor_value_info(MOSAIC, TensorProto.UINT8, [1, height, width, 3]))
        graph.output.append(helper.make_tensor_value_info(PROPOSALS, TensorProto.FLOAT, [None, None]))
        return tidy(model)


def _load(path: Path) -> onnx.ModelProto:
    try:
        return onnx.load(path, format="protobuf")
    except (OSError, DecodeError, onnx.checker.ValidationError) as error:
        raise HpeError(f"{path} can't be read as an ONNX model: {error}") from error
