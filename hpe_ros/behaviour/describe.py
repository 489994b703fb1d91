"""Brings the behaviour of the people just seen up to date."""

import numpy as np

from hpe_ros.behaviour import falls, gestures, measures, path, posture
from hpe_ros.people import Scene

STATE = measures.STATE + posture.STATE + gestures.STATE + falls.STATE + path.STATE


def describe(tracks: np.ndarray, state: np.ndarray, scene: Scene) -> None:
    """`state` (N, 6) is position and velocity."""
    measured = measures.measure(tracks, state[:, 3:], scene.robot - state[:, :3], scene.up)
    posture.update_posture(tracks, measured)
    gestures.update_gestures(tracks, measured)
    falls.update_falls(tracks, measured, state[:, :3], scene)
    path.update_turning(tracks, scene.up)
