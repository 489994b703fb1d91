"""What every source offers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import SupportsFloat

from hpe_ros.camera import Camera
from hpe_ros.frame import Frame
from hpe_ros.messages.header import OutputHeader

_DEFAULT_RATE = 30.0  # Hz
_MAX_RATE = 1000.0


@dataclass(frozen=True)
class Skipped:
    """A frame that couldn't be read. It keeps its number, and the source goes on."""

    reason: str


@dataclass(frozen=True)
class Source:
    """Frames that can be read once, and what is known of them beforehand."""

    frames: Iterator[Frame | Skipped]
    count: int | None = None
    rate: float = _DEFAULT_RATE  # frames a second
    files: list[Path] = field(default_factory=list)  # all that it reads
    names: list[str] = field(default_factory=list)  # of each frame, where frames are files
    has_images: bool = True
    live: bool = False
    check_camera: bool = False  # a camera's own stream, where a blank picture is a fault and no fade to black
    header: Callable[[], OutputHeader] | None = None  # of the latest frame, where the source has ROS headers


def camera_for(calibration: Camera | None, width: int, height: int) -> Camera:
    """The calibration at this image size, or an assumed camera without one."""
    return calibration.resized(width, height) if calibration else Camera.assumed(width, height)


def plausible_rate(*rates: SupportsFloat | None) -> float:
    """The first of the rates that a file or a driver gives which can be true, or else a usual one."""
    return next((float(rate) for rate in rates if rate and 0 < float(rate) <= _MAX_RATE), _DEFAULT_RATE)
