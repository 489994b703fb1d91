"""Builds TensorRT engines, and keeps them in the cache."""

import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hpe_ros.common.files import atomic, cache_folder
from hpe_ros.errors import HpeError

_OLDEST = (10, 3)  # the version in JetPack 6.1
_DIGEST_BYTES = 32  # a cached file starts with the SHA-256 of the rest
_LOGGERS: dict[str, Any] = {}  # TensorRT keeps the first logger that it is given, for the life of the process


def logger(trt: Any) -> Any:
    """The process's one logger for this TensorRT module."""
    if trt.__name__ not in _LOGGERS:
        _LOGGERS[trt.__name__] = trt.Logger(trt.Logger.WARNING)
    return _LOGGERS[trt.__name__]


def is_too_old(trt: Any) -> bool:
    return trt.__name__ == "tensorrt" and tuple(map(int, trt.__version__.split(".")[:2])) < _OLDEST


def build_engine(trt: Any, graph: bytes, for_this_gpu: bool = True) -> bytes:
    """`trt` is the tensorrt or tensorrt_rtx module. The graph's own types decide the precision.

    Without `for_this_gpu`, TensorRT-RTX builds for every RTX card, and needs no GPU to do so.
    """
    builder = trt.Builder(logger(trt))
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger(trt))
    if not parser.parse(graph):
        reasons = "; ".join(str(parser.get_error(index)) for index in range(parser.num_errors))
        raise HpeError(f"TensorRT can't read the model: {reasons}")
    config = builder.create_builder_config()
    if for_this_gpu and trt.__name__ == "tensorrt_rtx":
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise HpeError("TensorRT could not build an engine; its log says why. Runtime openvino needs none.")
    return bytes(engine)


def engine_path(model_name: str, graph: bytes, *traits: str) -> Path:
    """`traits` are all else that an engine depends on: the GPU, TensorRT's version and the precision."""
    name = "-".join([model_name[:60], hashlib.sha256(graph).hexdigest()[:16], *traits])
    return cache_folder() / "engines" / (re.sub(r"[^A-Za-z0-9.-]+", "_", name) + ".engine")


def read_engine(path: Path) -> bytes | None:
    """None for one that is missing or damaged. TensorRT itself may crash on a damaged one."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    engine = stored[_DIGEST_BYTES:]
    return engine if hashlib.sha256(engine).digest() == stored[:_DIGEST_BYTES] else None


def store_engine(path: Path, engine: bytes, report: Callable[[str], None]) -> None:
    """Writes atomically, so nodes may share the cache. A failure is reported, and is no error."""
    try:
        with atomic(path) as scratch:
            scratch.write_bytes(hashlib.sha256(engine).digest() + engine)
    except OSError as error:
        report(
            f"The engine can't be kept in {path.parent} ({error.strerror}), "
            "so the next start builds it again. Set HPE_CACHE."
        )
