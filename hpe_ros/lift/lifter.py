"""Runs the lifting network: from rays to a 3D body of the standard height. docs/lifter.md describes it."""

from pathlib import Path

import numpy as np

from hpe_ros.common.records import Column, PerTrack
from hpe_ros.common.skeleton import JOINT_COUNT, SEEN_CONFIDENCE
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.lift.straight_arms import ArmState, straighten_arms
from hpe_ros.lift.virtual_camera import FEATURE_COUNT, lifter_features
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.stages import Lifted, Matched

WEIGHTS = Path(__file__).with_name("lifter.onnx")
INPUTS = ["features", "elapsed", "memory"]
MEMORY_SHAPE = (4, 64)

# The network gives mean absolute errors: one for each joint, then these two.
_RANGE_ERROR, _SIDE_ERROR = JOINT_COUNT, JOINT_COUNT + 1
_ERROR_LIMITS = (0.003, 1.0)
_SIGMAS_PER_MEAN_ERROR = 1.25  # along a line; in a plane, the mean error is that many sigmas
_FURTHEST, _LARGEST_BODY = 300.0, 3.0  # metres
_SMALL_BATCH, _LARGE_BATCH = 6, 25  # each size is compiled once
_NOBODY = Lifted(np.zeros((0, JOINT_COUNT, 3)), np.zeros((0, 3)), np.zeros((0, JOINT_COUNT)), np.zeros(0), np.zeros(0))


class _State(ArmState):
    memory = Column(np.float32, *MEMORY_SHAPE)


class Lifter:
    def __init__(self, weights: str = "") -> None:
        path = Path(weights).expanduser() if weights else WEIGHTS
        if not path.is_file():
            raise HpeError(f"The lifter {path} does not exist.")
        self._network = CpuModel(path, precision="full", threads=1)
        if self._network.input_names != INPUTS:
            raise HpeError(f"{path} is no lifter from `hpe train lifter`.")
        self._state = PerTrack(_State)
        for batch in (_SMALL_BATCH, _LARGE_BATCH):
            self._run(np.ones((batch, FEATURE_COUNT)), np.ones(batch), np.zeros((batch, *MEMORY_SHAPE)))

    def lift(self, matched: Matched, frame: Frame, up: np.ndarray, up_sigma: float) -> Lifted:
        """`up` is against gravity in the frame of the results, within `up_sigma` radians."""
        state = self._state.aligned_with(matched.ids)[: matched.count]
        if not matched.count:
            return _NOBODY
        keypoints = matched.detections.keypoints
        rays = frame.camera.rays(keypoints[..., :2]) @ frame.viewpoint.rotation.T
        confidence = keypoints[..., 2].clip(SEEN_CONFIDENCE, 1) * matched.seen
        features, axes = lifter_features(rays, confidence, up, up_sigma)
        joints, found_up, errors, state.memory = self._run(features, matched.intervals, state.memory)
        errors = errors.astype(float).clip(*_ERROR_LIMITS)
        if not (abs(joints) < _FURTHEST).all() or np.ptp(joints, axis=1).max() > _LARGEST_BODY:
            joints = _within_reason(joints)
        joints = joints @ axes.swapaxes(1, 2)
        straighten_arms(state, joints, rays, matched.seen, up, matched.intervals)
        return Lifted(
            joints=joints,
            up=(axes @ found_up[..., None])[..., 0],
            joint_errors=errors[:, :JOINT_COUNT],
            range_sigmas=errors[:, _RANGE_ERROR] * _SIGMAS_PER_MEAN_ERROR,
            side_sigmas=errors[:, _SIDE_ERROR] / _SIGMAS_PER_MEAN_ERROR,
        )

    def _run(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """In batches of fixed sizes, the last filled up with copies."""
        count = len(inputs[0])
        batch = _LARGE_BATCH if count > 2 * _SMALL_BATCH else _SMALL_BATCH
        parts = []
        for start in range(0, count, batch):
            rows = np.arange(start, start + batch) % count
            outputs = self._network.run(*(array[rows] for array in inputs))
            parts.append([output[: count - start].copy() for output in outputs])
        return parts[0] if len(parts) == 1 else [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]


def _within_reason(joints: np.ndarray) -> np.ndarray:
    """Keypoints that are no body, such as all on one pixel, are nothing like the network's training."""
    joints = np.nan_to_num(joints).clip(-1e6, 1e6)
    middle = joints.mean(1, keepdims=True)
    return (joints - middle).clip(-_LARGEST_BODY / 2, _LARGEST_BODY / 2) + middle.clip(-_FURTHEST, _FURTHEST)
