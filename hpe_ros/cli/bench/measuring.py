"""What the benchmark's interfaces share."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from hpe_ros.cli.bench.scenes import CrowdScene
from hpe_ros.settings import Settings


@dataclass(frozen=True)
class Case:
    """One image size and crowd to measure."""

    settings: Settings
    width: int
    height: int
    people: int
    frames: int

    def scene(self) -> CrowdScene:
        return CrowdScene(self.width, self.height, self.people)

    @property
    def changed_settings(self) -> dict[str, object]:
        """Those that differ from their defaults."""
        return {name: value for name, value in asdict(self.settings).items() if value != getattr(Settings, name)}


def spread(milliseconds: Sequence[float]) -> dict[str, float]:
    """The mean, the median and the 99th percentile."""
    median, slow = np.percentile(milliseconds, (50, 99))
    return {
        "mean": round(float(np.mean(milliseconds)), 2),
        "p50": round(float(median), 2),
        "p99": round(float(slow), 2),
    }


def memory_mb(process: int | str = "self", field: str = "VmHWM") -> float:
    """The most that has been resident, or with VmRSS what is now."""
    return round(int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024, 1)
