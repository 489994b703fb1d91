"""A one-stage model on TensorRT. An engine answers only once it has agreed with the unchanged model on the CPU.

A new engine is compared on a drawn picture. If the model sees nobody there, the CPU answers and the engine runs
beside it, until real frames have shown enough people. The verdict is cached with the engine.
"""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from hpe_ros.detect.cpu import CpuNetwork
from hpe_ros.detect.device_network import DeviceNetwork
from hpe_ros.detect.engine_check import Comparison, drawn_picture, has_people
from hpe_ros.detect.graph import MOSAIC, PROPOSALS, PoseModel
from hpe_ros.detect.mosaic import Mosaic, MosaicNetwork
from hpe_ros.errors import HpeError
from hpe_ros.runtime import engines
from hpe_ros.runtime.fixed_nms import with_fixed_nms
from hpe_ros.runtime.gpu import Engine
from hpe_ros.runtime.half import with_half_trunk
from hpe_ros.settings import Settings

MOSAIC_SIZE = (960, 640)  # width and height, for a model that leaves its size open
_HALF, _FULL = "FP16", "FP32"
_PASSED, _UNCHECKED, _FAILED = "passed", "unchecked", "failed"


def engine_graph(model: PoseModel, score_floor: float, half: bool) -> bytes:
    """The ONNX graph that TensorRT builds: every shape is fixed, and with `half` the trunk is in FP16."""
    graph = with_fixed_nms(model.standard_graph(model.fixed_size or MOSAIC_SIZE, score_floor))
    if half:
        graph = with_half_trunk(graph)
    return graph.SerializeToString()


def load_gpu_network(
    model: PoseModel, settings: Settings, package: str, report: Callable[[str], None]
) -> MosaicNetwork:
    """`package` is "tensorrt" or "tensorrt_rtx". Building takes minutes, unless the engine is cached."""
    trt = importlib.import_module(package)
    product = "TensorRT-RTX" if package == "tensorrt_rtx" else "TensorRT"
    gpu = torch.cuda.get_device_name()
    architecture = "sm{}{}".format(*torch.cuda.get_device_capability())
    graph = engine_graph(model, settings.score_floor, half=False)
    path = engines.engine_path(model.path.stem, graph, gpu, architecture, package, trt.__version__, settings.precision)

    def start(serialized: bytes, precision: str) -> MosaicNetwork:
        description = f"{model.path.stem} on {product} {trt.__version__} ({precision}, {gpu})"
        engine = Engine(trt, serialized, MOSAIC, PROPOSALS)
        return DeviceNetwork(engine, model.fixed_size or MOSAIC_SIZE, "cuda", description)

    return EngineLoader(model, settings, path, lambda graph: engines.build_engine(trt, graph), start, report).load()


@dataclass(frozen=True)
class _Record:
    """What the cache holds for one model on one GPU."""

    precision: str
    verdict: str
    engine: bytes

    def to_bytes(self) -> bytes:
        return f"{self.precision} {self.verdict} ".encode() + self.engine

    @staticmethod
    def from_bytes(stored: bytes) -> "_Record":
        precision, verdict, engine = stored.split(b" ", 2)
        return _Record(precision.decode(), verdict.decode(), engine)


@dataclass(frozen=True)
class EngineLoader:
    """Takes an engine from the cache, or builds and checks one: in FP16 first, and in FP32 if that fails."""

    model: PoseModel
    settings: Settings
    path: Path  # in the cache
    build: Callable[[bytes], bytes]  # from an ONNX graph to a serialized engine
    start: Callable[[bytes, str], MosaicNetwork]  # from a serialized engine and its precision
    report: Callable[[str], None]

    def load(self) -> MosaicNetwork:
        precisions = [_HALF, _FULL] if self.settings.precision == "fast" else [_FULL]
        stored = engines.read_engine(self.path)
        if stored is None:
            return self._build_checked(precisions)
        record = _Record.from_bytes(stored)
        if record.verdict == _FAILED:
            return self._build_checked([_FULL])
        try:
            network = self.start(record.engine, record.precision)
        except HpeError as error:
            self.report(f"The cached engine is not used. {error}")
            return self._build_checked(precisions)
        return network if record.verdict == _PASSED else self._on_trial(network, self._reference(), record)

    def _build_checked(self, precisions: list[str]) -> MosaicNetwork:
        size = self.model.fixed_size or MOSAIC_SIZE
        picture = drawn_picture(*size)
        mosaics = [Mosaic.of_whole_image(*size)]
        reference = self._reference()
        (expected,) = reference.read(picture, mosaics)
        verdict = _PASSED if has_people(expected) else _UNCHECKED

        for precision in precisions:
            self.report(f"Building a TensorRT engine in {precision}. That takes minutes, once.")
            graph = engine_graph(self.model, self.settings.score_floor, half=precision == _HALF)
            record = _Record(precision, verdict, self.build(graph))
            network = self.start(record.engine, precision)
            comparison = Comparison()
            comparison.add(network.read(picture, mosaics)[0], expected)
            if comparison.difference is None:
                self._store(record)
                return network if verdict == _PASSED else self._on_trial(network, reference, record)
            self.report(f"The {precision} engine failed its check against the CPU: {comparison.difference}.")
        raise self._unusable(comparison.difference)

    def _on_trial(self, network: MosaicNetwork, reference: MosaicNetwork, record: _Record) -> MosaicNetwork:
        def conclude(difference: str | None) -> None:
            if difference is None:
                self._store(replace(record, verdict=_PASSED))
                self.report(f"The engine agrees with the CPU. Running {network.description}")
            elif record.precision == _FULL:
                raise self._unusable(difference)
            else:
                # Building now would blind a robot for minutes, just when people are near.
                self._store(_Record(record.precision, _FAILED, b""))
                self.report(
                    f"The {record.precision} engine failed its check against the CPU: {difference}. "
                    f"The CPU goes on answering, and the next start builds an engine in {_FULL}."
                )

        self.report("The CPU answers until it has seen enough people to check the engine. That happens once.")
        return _OnTrial(network, reference, conclude)

    def _reference(self) -> MosaicNetwork:
        return CpuNetwork(self.model, replace(self.settings, precision="full"))

    def _store(self, record: _Record) -> None:
        engines.store_engine(self.path, record.to_bytes(), self.report)

    def _unusable(self, difference: str | None) -> HpeError:
        return HpeError(
            f"TensorRT's results for {self.model.path.name} differ from the CPU's: {difference}. Use runtime openvino."
        )


class _OnTrial:
    """A MosaicNetwork that gives the reference's answers, until the engine has proved to give the same."""

    def __init__(self, engine: MosaicNetwork, reference: MosaicNetwork, conclude: Callable[[str | None], None]) -> None:
        self.fixed_size = engine.fixed_size
        self.is_fast = False  # while the CPU answers
        self.description = f"{reference.description}, while checking {engine.description}"
        self._answering = reference
        self._unchecked: MosaicNetwork | None = engine
        self._comparison = Comparison()
        self._conclude = conclude

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        answers = self._answering.read(image, mosaics)
        engine = self._unchecked
        if engine is None:
            return answers
        for found, expected in zip(engine.read(image, mosaics), answers, strict=True):
            self._comparison.add(found, expected)
        if self._comparison.is_conclusive:
            self._conclude(self._comparison.difference)
            if self._comparison.difference is None:
                self._answering = engine
                self.is_fast = engine.is_fast
            self._unchecked = None
            self.description = self._answering.description
        return answers
