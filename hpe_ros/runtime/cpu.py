"""Runs a network on the CPU, through OpenVINO."""

import importlib
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.errors import HpeError

_CONVERTER = "openvino.tools.ovc"
_COMPILERS = 2  # each holds a further copy of the weights while it works
_PRECISION = "INFERENCE_PRECISION_HINT"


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


def _fast_precision() -> str:
    """bf16 on x86-64 has been checked against f32. ARM's f16 has not, and overflows where bf16 doesn't."""
    offered = _core().get_property("CPU", _PRECISION).get_type_name()
    return "bf16" if offered == "bf16" and platform.machine() == "x86_64" else "f32"


class CpuModel:
    """A network on OpenVINO. It is compiled for each shape of input that it meets, so callers keep to a few."""

    def __init__(self, model: Path | bytes, precision: str, threads: int) -> None:
        """`model` is an ONNX or TFLite file, or ONNX bytes. `precision` is "fast" or "full". 0 threads means all."""
        self.precision: str = "f32" if precision == "full" else _fast_precision()
        # Pinned threads would pile every node on a computer onto its first cores.
        self._config = {"INFERENCE_NUM_THREADS": threads, "ENABLE_CPU_PINNING": False, _PRECISION: self.precision}
        try:
            self._graph = _core().read_model(model if isinstance(model, bytes) else str(model))
        except RuntimeError as error:
            raise HpeError(f"OpenVINO can't read the model: {error}") from error
        self.input_names = [port.any_name for port in self._graph.inputs]
        self._output_count = len(self._graph.outputs)
        self._requests: dict[tuple[int, ...], tuple[Any, list[np.ndarray]]] = {}

    def run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """The network's outputs. They are its own buffers, which the next run overwrites."""
        if inputs[0].shape not in self._requests:
            self._compile(*(array.shape for array in inputs))
        request, buffers = self._requests[inputs[0].shape]
        for buffer, array in zip(buffers, inputs, strict=True):
            buffer[...] = array
        request.infer(share_outputs=True)
        return [request.get_output_tensor(index).data for index in range(self._output_count)]

    def compile_for(self, shapes: set[tuple[int, ...]]) -> None:
        """For a model with one input. Compiling mostly uses one core, so new shapes are compiled side by side."""
        if new := shapes - self._requests.keys():
            with ThreadPoolExecutor(_COMPILERS) as pool:
                list(pool.map(self._compile, new))

    def _compile(self, *shapes: tuple[int, ...]) -> None:
        graph = self._graph.clone()
        try:
            graph.reshape(dict(enumerate(map(list, shapes))))
            request = _core().compile_model(graph, "CPU", self._config).create_infer_request()
        except RuntimeError as error:
            raise HpeError(f"OpenVINO can't compile the model: {error}") from error
        self._requests[shapes[0]] = request, [tensor.data for tensor in request.input_tensors]
