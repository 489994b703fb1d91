"""How a setting is declared, and the pipeline's own settings.

ROS parameters, launch arguments, flags, docs/settings.md and config/params.yaml all come from the declarations.
"""

import difflib
import os
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from typing import Any

from hpe_ros.common.skeleton import STANDARD_HEIGHT
from hpe_ros.errors import HpeError

# Lower finds more of someone who is half hidden, and lets more clutter continue a track.
_WEAKEST_SCORE = 0.1


@dataclass(frozen=True)
class Declaration:
    """All that is said of a setting, beside its name and default."""

    description: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple = ()
    live: bool = False  # whether a running node takes a new value

    @property
    def allowed(self) -> str:
        """The range or the choices in words, with the unit. Empty when any value will do."""
        if self.limits:
            low, high = (str(limit) if isinstance(limit, int) else f"{limit:g}" for limit in self.limits)
            return f"{low} to {high} {self.unit}".strip()
        return f"{', '.join(map(str, self.choices))} {self.unit}".strip()


def setting(default: Any, description: str, **details: Any) -> Any:
    """Declares a field of a `Checked` dataclass. `details` are the other fields of `Declaration`."""
    return field(default=default, metadata={"declaration": Declaration(description, **details)})


def same_as(settings: Any, name: str) -> Any:
    """A field for a setting that another class declares."""
    declared = settings.__dataclass_fields__[name]
    return field(default=declared.default, metadata=declared.metadata)


def declarations(settings: type) -> list[tuple[str, Any, Declaration]]:
    """The name, default and declaration of each setting in a class."""
    return [(entry.name, entry.default, entry.metadata["declaration"]) for entry in fields(settings)]


def suggestion(word: str, known: Collection[str], cutoff: float = 0.6) -> str:
    """A sentence that names the nearest known word, or nothing if none is as similar as `cutoff` (0 to 1)."""
    nearest = difflib.get_close_matches(word, known, n=1, cutoff=cutoff)
    return f" Did you mean {nearest[0]}?" if nearest else ""


@dataclass(frozen=True)
class Checked:
    """Settings that refuse a value of the wrong type or out of range."""

    def __post_init__(self) -> None:
        for name, default, declared in declarations(type(self)):
            value = getattr(self, name)
            if type(default) is float and type(value) is int:
                object.__setattr__(self, name, float(value))
            elif type(default) is str and isinstance(value, os.PathLike):
                object.__setattr__(self, name, os.fspath(value))
            elif not isinstance(value, type(default)) or isinstance(value, bool) != isinstance(default, bool):
                raise HpeError(f"{name} must be of type {type(default).__name__}, not {value!r}.")
            if declared.limits and not declared.limits[0] <= value <= declared.limits[1]:
                raise HpeError(f"{name} must be from {declared.allowed}, not {value}.")
            if declared.choices and value not in declared.choices:
                raise HpeError(f"{name} must be one of {declared.allowed}, not {value!r}.")


@dataclass(frozen=True)
class Settings(Checked):
    """The settings of a `Pipeline`."""

    model: str = setting("rtmo-s", "A name from `hpe models`, or the path of an ONNX file.")
    runtime: str = setting(
        "auto",
        "What runs the 2D network. auto takes TensorRT where there is an NVIDIA GPU, and OpenVINO elsewhere.",
        choices=("auto", "openvino", "tensorrt", "tensorrt-rtx"),
    )
    precision: str = setting(
        "fast",
        "fast uses 16-bit arithmetic on a GPU, and on x86-64 CPUs that have bfloat16; full uses 32.",
        choices=("fast", "full"),
    )
    threads: int = setting(0, "CPU threads for the 2D network; 0 takes one a core.", limits=(0, 256))
    profile: str = setting(
        "far",
        "far finds people down to about 40 pixels tall. near is faster, and finds those who fill a fifth of "
        "the image's height.",
        choices=("far", "near"),
    )
    min_score: float = setting(
        0.5,
        "The detector's score at which a track starts. Higher also takes more evidence to report someone.",
        limits=(0.01, 1),
        live=True,
    )
    max_people: int = setting(
        100, "The most people reported in a frame; the nearest are kept.", limits=(1, 100), live=True
    )
    coast_time: float = setting(
        2.0,
        "The longest that someone who is hidden within the field of view is still reported.",
        unit="s",
        limits=(0, 3),
        live=True,
    )
    max_range: float = setting(
        0.0, "People further from the camera are not reported; 0 is no limit.", unit="m", limits=(0, 300), live=True
    )
    ignore_mask: str = setting(
        "",
        "A black and white picture of the image's shape. People within its white parts, such as a mirror, a screen "
        "or the robot's own body, are not reported.",
    )
    lifter: str = setting("", "An ONNX file from `hpe train lifter`, in place of the lifter that is shipped.")
    person_height: float = setting(
        STANDARD_HEIGHT,
        "The height assumed of a person until the floor or depth measures it.",
        unit="m",
        limits=(0.8, 2.2),
        live=True,
    )

    @property
    def score_floor(self) -> float:
        """Weaker detections are ignored. Between this and `min_score`, they can only continue a track."""
        return min(self.min_score, _WEAKEST_SCORE)

    @property
    def detector_key(self) -> tuple:
        """All that a loaded detector depends on."""
        return self.model, self.runtime, self.precision, self.threads, self.profile, self.score_floor
