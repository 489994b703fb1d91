"""Tracked 3D people from an ordinary camera. docs/library.md shows how to use these names."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"
__all__ = ["Camera", "Detections", "Frame", "HpeError", "People", "Person", "Pipeline", "Pose", "Settings"]

if TYPE_CHECKING:
    from hpe_ros.camera import Camera
    from hpe_ros.common.geometry import Pose
    from hpe_ros.errors import HpeError
    from hpe_ros.frame import Detections, Frame
    from hpe_ros.people import People, Person
    from hpe_ros.pipeline import Pipeline
    from hpe_ros.settings import Settings

_MODULES = {
    "Camera": "camera",
    "Detections": "frame",
    "Frame": "frame",
    "HpeError": "errors",
    "People": "people",
    "Person": "people",
    "Pipeline": "pipeline",
    "Pose": "common.geometry",
    "Settings": "settings",
}


def __getattr__(name: str) -> Any:
    """Imports on first use (PEP 562), so that a subscriber to `hpe_ros.msg` doesn't load ONNX and SciPy."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
