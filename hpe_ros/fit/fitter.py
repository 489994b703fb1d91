"""The fit stage: smooths each measured pose, and fits a skeleton to it."""

from hpe_ros.common.records import Column, PerTrack
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.fit import kinematics, one_euro
from hpe_ros.stages import Bodies, Poses, Tracks


class _State(one_euro.OneEuroState, kinematics.SkeletonState):
    joint_errors = Column(float, JOINT_COUNT)


class Fitter:
    def __init__(self) -> None:
        self._state = PerTrack(_State)

    def fit(self, tracks: Tracks, poses: Poses) -> Bodies:
        state = self._state.aligned_with(tracks.ids)
        if tracks.count:
            shown = state[: tracks.count]
            smoothed = one_euro.smooth(shown, poses.joints, tracks.intervals, tracks.is_new)
            kinematics.fit(shown, smoothed, poses.errors, tracks.intervals, poses.up)
            shown.joint_errors = poses.errors
        return Bodies(state.joints, state.joint_errors, state.joint_velocities, state.rotations, state.angles)
