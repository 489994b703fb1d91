"""A one-stage model on TensorRT."""

import importlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from hpe_ros.detect.cpu_pages import CpuPages
from hpe_ros.detect.device_pages import DevicePages
from hpe_ros.detect.engine_check import disagreement
from hpe_ros.detect.graph import CANDIDATES, PAGE, PoseModel
from hpe_ros.detect.mosaic import PageNetwork
from hpe_ros.errors import HpeError
from hpe_ros.runtime import engines
from hpe_ros.runtime.fixed_nms import with_fixed_nms
from hpe_ros.runtime.half import with_half_trunk
from hpe_ros.settings import Settings

PAGE_SIZE = (960, 640)  # for a model that leaves its size open
_HALF, _FULL = b"FP16", b"FP32"  # an engine is stored behind the precision that passed its check


class Engine:
    """Runs on torch's current stream."""

    def __init__(self, trt: Any, serialized: bytes, device: str = "cuda") -> None:
        self._runtime = trt.Runtime(engines.logger(trt))  # must outlive the engine, and the engine its context
        self._engine = self._runtime.deserialize_cuda_engine(serialized)
        self._context = self._engine and self._engine.create_execution_context()
        if self._context is None:
            raise HpeError("TensorRT can't load the engine on this GPU; its log says why. Is the GPU out of memory?")
        shape = tuple(self._context.get_tensor_shape(CANDIDATES))
        if min(shape) < 0:
            raise HpeError("This model's output size depends on the image, even without its NMS. Use runtime openvino.")
        self._output = torch.empty(shape, device=device)

    def __call__(self, page: Tensor) -> Tensor:
        context = self._context
        bound = context.set_tensor_address(PAGE, page.data_ptr()) and context.set_tensor_address(
            CANDIDATES, self._output.data_ptr()
        )
        if not (bound and context.execute_async_v3(torch.cuda.current_stream().cuda_stream)):
            raise RuntimeError("TensorRT failed to run the engine")
        return self._output


def engine_graph(model: PoseModel, score_floor: float, half: bool) -> bytes:
    graph = with_fixed_nms(model.standard_graph(model.fixed_size or PAGE_SIZE, score_floor))
    return (with_half_trunk(graph) if half else graph).SerializeToString()


def load_gpu_pages(model: PoseModel, settings: Settings, package: str, report: Callable[[str], None]) -> PageNetwork:
    trt, gpu = importlib.import_module(package), torch.cuda.get_device_name()
    traits = (gpu, "sm{}{}".format(*torch.cuda.get_device_capability()), package, trt.__version__, settings.precision)
    path = engines.engine_path(model.path.stem, engine_graph(model, settings.score_floor, half=False), *traits)

    def start(serialized: bytes, precision: str) -> PageNetwork:
        description = (
            f"{model.path.stem} on {'TensorRT-RTX' if 'rtx' in package else 'TensorRT'} "
            f"{trt.__version__} ({precision}, {gpu})"
        )
        return DevicePages(Engine(trt, serialized), model.fixed_size or PAGE_SIZE, "cuda", description)

    return cached_or_built(model, settings, path, lambda graph: engines.build_engine(trt, graph), start, report)


def cached_or_built(
    model: PoseModel,
    settings: Settings,
    path: Path,
    build: Callable[[bytes], bytes],
    start: Callable[[bytes, str], PageNetwork],
    report: Callable[[str], None],
) -> PageNetwork:
    """A new engine is used, and kept, only once it agrees with the unchanged model on the CPU."""
    if stored := engines.read_engine(path):
        try:
            return start(stored[len(_HALF) :], stored[: len(_HALF)].decode())
        except HpeError as error:
            report(f"The cached engine is not used. {error}")
    reference = CpuPages(model, replace(settings, precision="full"))
    for precision in (_HALF, _FULL) if settings.precision == "fast" else (_FULL,):
        report(f"Building a TensorRT engine in {precision.decode()}. That takes minutes, once.")
        serialized = build(engine_graph(model, settings.score_floor, half=precision == _HALF))
        network = start(serialized, precision.decode())
        if not (difference := disagreement(network, reference, need_people=precision == _HALF)):
            engines.store_engine(path, precision + serialized, report)
            return network
        report(f"The {precision.decode()} engine failed its check against the CPU: {difference}.")
    raise HpeError(
        f"TensorRT's results for {model.path.name} differ from the CPU's: {difference}. Use runtime openvino."
    )
