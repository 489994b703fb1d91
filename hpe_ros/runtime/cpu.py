"""Runs a network on the CPU, through OpenVINO."""

import importlib
import sys
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.errors import HpeError

_CONVERTER = "openvino.tools.ovc"


@cache
def _core() -> Any:
    """OpenVINO's converter sends a usage event when it is imported, and `import openvino` imports it.

    A None in sys.modules makes that one import fail, which OpenVINO allows for.
    """
    blocked = sys.modules.setdefault(_CONVERTER, None) is None  # type: ignore[arg-type]
    try:
        return importlib.import_module("openvino").Core()
    finally:
        if blocked:
            del sys.modules[_CONVERTER]


class CpuNetwork:
    def __init__(self, model: Path | bytes, precision: str, threads: int) -> None:
        """`model` is an ONNX or TFLite file, or ONNX bytes."""
        # Pinned threads would pile every node on a computer onto its first cores.
        config: dict[str, Any] = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False}
        if precision == "full":
            config["INFERENCE_PRECISION_HINT"] = "f32"
        try:
            graph = _core().read_model(model if isinstance(model, bytes) else str(model))
            compiled = _core().compile_model(graph, "CPU", config)
        except RuntimeError as error:
            raise HpeError(f"OpenVINO can't load the model: {error}") from error
        self.precision: str = compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name()
        self.input_names = [port.any_name for port in compiled.inputs]
        self._request = compiled.create_infer_request()
        self._output_count = len(compiled.outputs)
        self._tensor = sys.modules["openvino"].Tensor

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Inputs must be contiguous. The outputs hold until the next run."""
        request = self._request
        for index, array in enumerate(inputs):
            request.set_input_tensor(index, self._tensor(array, shared_memory=True))
        request.infer(share_outputs=True)
        return [request.get_output_tensor(index).data for index in range(self._output_count)]
