"""Runs the lifting network: from rays to a 3D body of the standard height."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpe_ros.errors import HpeError
from hpe_ros.lift.view import facing_view
from hpe_ros.runtime.cpu import CpuNetwork
from hpe_ros.skeleton import JOINT_COUNT

WEIGHTS = Path(__file__).with_name("lifter.onnx")
INPUTS = ["features", "elapsed", "memory"]
MEMORY_SHAPE = (4, 64)
STATE = [("memory", np.float32, MEMORY_SHAPE)]

_SIGMAS_PER_MEAN_ERROR = 1.25


@dataclass(frozen=True)
class Lifted:
    """Bodies of the standard height, measured from the camera along the axes that the rays were given in."""

    joints: np.ndarray  # (N, 17, 3) metres
    up: np.ndarray  # (N, 3) where each pose suggests that up is
    joint_errors: np.ndarray  # (N, 17) the expected distance from the truth in metres, mid-hips aligned
    range_sigmas: np.ndarray  # (N,) as a ratio
    side_sigmas: np.ndarray  # (N,) metres, of the mid-hip across the ray


class Lifter:
    def __init__(self, weights: str = "") -> None:
        path = Path(weights).expanduser() if weights else WEIGHTS
        if not path.is_file():
            raise HpeError(f"The lifter {path} does not exist.")
        self._network = CpuNetwork(path, precision="full", threads=1)
        if self._network.input_names != INPUTS:
            raise HpeError(f"{path} is no lifter from `hpe train lifter`.")

    def lift(
        self, tracks: np.ndarray, rays: np.ndarray, confidence: np.ndarray, up: np.ndarray, up_sigma: float
    ) -> Lifted:
        """Also updates the tracks' memories."""
        features, axes = facing_view(rays, confidence, up, up_sigma)
        joints, found_up, errors, tracks["memory"] = self._network.run(
            features, tracks["gap"].astype(np.float32), np.ascontiguousarray(tracks["memory"])
        )
        errors = errors.astype(float)
        return Lifted(
            joints @ axes.swapaxes(1, 2),
            (axes @ found_up[..., None])[..., 0],
            errors[:, :JOINT_COUNT],
            np.minimum(errors[:, -2] * _SIGMAS_PER_MEAN_ERROR, 1.0),
            errors[:, -1] / _SIGMAS_PER_MEAN_ERROR,  # the mean length of a 2D error is 1.25 sigma
        )
