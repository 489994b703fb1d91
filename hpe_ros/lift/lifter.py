"""Runs the lifting network: from rays to a 3D body of the standard height."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.errors import HpeError
from hpe_ros.lift.virtual_camera import FEATURE_COUNT, lifter_features
from hpe_ros.runtime.cpu import CpuModel

WEIGHTS = Path(__file__).with_name("lifter.onnx")
INPUTS = ["features", "elapsed", "memory"]
MEMORY_SHAPE = (4, 64)
STATE = [("memory", np.float32, MEMORY_SHAPE)]

_SIGMAS_PER_MEAN_ERROR = 1.25
_FURTHEST, _LARGEST_BODY = 300.0, 3.0  # metres
_BATCHES = (6, 25)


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
        self._network = CpuModel(path, precision="full", threads=1)
        if self._network.input_names != INPUTS:
            raise HpeError(f"{path} is no lifter from `hpe train lifter`.")
        for batch in _BATCHES:
            self._run(np.ones((batch, FEATURE_COUNT)), np.ones(batch), np.zeros((batch, *MEMORY_SHAPE)))

    def lift(
        self, tracks: np.ndarray, rays: np.ndarray, confidence: np.ndarray, up: np.ndarray, up_sigma: float
    ) -> Lifted:
        """Also updates the tracks' memories."""
        features, axes = lifter_features(rays, confidence, up, up_sigma)
        joints, found_up, errors, tracks["memory"] = self._run(features, tracks["gap"], tracks["memory"])
        errors = errors.astype(float).clip(0.003, 1.0)
        if not (abs(joints) < _FURTHEST).all() or np.ptp(joints, axis=1).max() > _LARGEST_BODY:
            joints = _within_reason(joints)
        return Lifted(
            joints @ axes.swapaxes(1, 2),
            (axes @ found_up[..., None])[..., 0],
            errors[:, :JOINT_COUNT],
            errors[:, -2] * _SIGMAS_PER_MEAN_ERROR,
            errors[:, -1] / _SIGMAS_PER_MEAN_ERROR,  # the mean length of a 2D error is 1.25 sigma
        )

    def _run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """In batches of fixed sizes, the last filled up with copies."""
        count = len(inputs[0])
        batch = _BATCHES[count > 2 * _BATCHES[0]]
        parts = [
            [output[: count - start].copy() for output in self._network.run(*(array[rows] for array in inputs))]
            for start in range(0, count, batch)
            for rows in [np.arange(start, start + batch) % count]
        ]
        return parts[0] if len(parts) == 1 else [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]


def _within_reason(joints: np.ndarray) -> np.ndarray:
    """Keypoints that are no body, such as all on one pixel, are nothing like the network's training."""
    joints = np.nan_to_num(joints).clip(-1e6, 1e6)
    middle = joints.mean(1, keepdims=True)
    return (joints - middle).clip(-_LARGEST_BODY / 2, _LARGEST_BODY / 2) + middle.clip(-_FURTHEST, _FURTHEST)
