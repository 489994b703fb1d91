"""Errors that stay the same along a track. They are kept out of the filter, which would average them away."""

import numpy as np

from hpe_ros.camera import ASSUMED_FOCAL_ERROR
from hpe_ros.common.geometry import outer
from hpe_ros.frame import Frame
from hpe_ros.people import RangeSource
from hpe_ros.stages import Located
from hpe_ros.track.motion import POSITION

_HIP_DEFINITION = 0.02**2 * np.eye(3)  # m^2: detectors disagree on where a hip is


def add_biases(covariances: np.ndarray, means: np.ndarray, located: Located, frame: Frame) -> None:
    """Widens the covariances (T, 6, 6) of positions and velocities (T, 6), in place."""
    relative = means.copy()
    relative[:, POSITION] -= frame.viewpoint.translation
    covariances += outer(relative * located.bias_sigmas[:, None])
    covariances[:, POSITION, POSITION] += _HIP_DEFINITION
    if not frame.camera.calibrated:
        # A wrong focal length moves a person along the optical axis or, where depth fixes that, across it.
        axis = frame.viewpoint.rotation[:, 2]
        along = ((relative.reshape(-1, 2, 3) @ axis)[..., None] * axis).reshape(-1, 6)
        has_depth = located.sizes.range_sources & RangeSource.DEPTH.value > 0
        covariances += outer(np.where(has_depth[:, None], relative - along, along) * ASSUMED_FOCAL_ERROR)
