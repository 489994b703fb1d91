"""Where in the image each track should be, from its motion in metres and the camera's.

The last sighting's pixels move and zoom with an anchor: the middle of the joints that showed. The mid-hip won't do,
since for someone very close it is far outside the image.
"""

import numpy as np

from hpe_ros.common.geometry import length
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.frame import Frame
from hpe_ros.track import motion
from hpe_ros.track.amodal import AmodalState

_ZOOM_LIMITS = (0.3, 3)  # since the last sighting
_LEAST_VARIANCE_SHARE = 0.1  # that is left across the ray, once the range's own has been taken out
_NEAREST_ANCHOR = 0.1  # metres


class ForecastState(AmodalState):
    anchor = Column(float, 3)  # metres from the mid-hip
    anchor_pixel = Column(float, 2)  # at the last sighting
    anchor_range = Column(float)
    # For this frame.
    expected_box = Column(float, 4)
    expected_pixels = Column(float, JOINT_COUNT, 2)
    pixel_sigmas = Column(float, 2)
    in_view = Column(bool)


def set_anchors(state: ForecastState, frame: Frame, positions: np.ndarray, joints: np.ndarray) -> None:
    """For tracks that were just seen, with their mid-hips (N, 3) and their `joints` (N, 17, 3) around those."""
    seen = state.seen
    state.anchor = (seen[:, None] @ joints)[:, 0] / seen.sum(1, keepdims=True)
    state.anchor_pixel, state.anchor_range = _anchors_in_image(state, frame, positions)


def turn(state: ForecastState, centre: np.ndarray, rotation: np.ndarray) -> None:
    """Turns everyone about the camera, for a turn of its own that its pose knows nothing of."""
    motion.turn(state, centre, rotation)
    state.anchor = state.anchor @ rotation.T


def forecast(state: ForecastState, frame: Frame) -> None:
    """Fills in each track's expected box and pixels, their sigmas, and whether it is in view."""
    means, covariances = motion.estimate(state)
    positions, covariances = means[:, motion.POSITION], covariances[:, motion.POSITION, motion.POSITION]
    pixel, distance = _anchors_in_image(state, frame, positions)
    zoom = (state.anchor_range / distance).clip(*_ZOOM_LIMITS)[:, None, None]
    shift = pixel[:, None] - zoom * state.anchor_pixel[:, None]
    state.expected_box = (state.whole_box.reshape(-1, 2, 2) * zoom + shift).reshape(-1, 4)
    state.expected_pixels = state.keypoints[..., :2] * zoom + shift
    state.in_view = frame.camera.contains(pixel)

    image_axes = frame.viewpoint.rotation[:, :2]
    variances = ((covariances @ image_axes) * image_axes).sum(1)
    # The range's variance lies along the ray, where it moves no pixel.
    ray = positions - frame.viewpoint.translation
    along = (ray[:, None] @ covariances @ ray[..., None])[:, 0] / (ray**2).sum(1, keepdims=True) ** 2
    variances = np.maximum(variances - along * (ray @ image_axes) ** 2, _LEAST_VARIANCE_SHARE * variances)
    state.pixel_sigmas = np.sqrt(variances) * (frame.camera.fx / distance)[:, None]


def _anchors_in_image(state: ForecastState, frame: Frame, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    camera = frame.viewpoint
    optical = (positions + state.anchor - camera.translation) @ camera.rotation
    return frame.camera.project(optical), np.maximum(length(optical), _NEAREST_ANCHOR)
