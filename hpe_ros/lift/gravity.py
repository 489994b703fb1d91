"""Which way is up, for a camera whose pose is unknown."""

import numpy as np

from hpe_ros.common.geometry import Pose, columns, cross, unit
from hpe_ros.lift.floor import Floor, FloorPrior
from hpe_ros.lift.virtual_camera import UNKNOWN_UP_SIGMA

GUESSED_FLOOR = (FloorPrior(1.0, (2.0, 0.05, UNKNOWN_UP_SIGMA)),)  # of any height and pitch, and with little roll

_USUAL_HEIGHT, _USUAL_PITCH = 1.3, np.radians(6)  # of a camera
_UNEVEN_SIGMA = np.radians(3)  # a floor may itself slope
_POSE_SECONDS = 4.0  # longer averages more poses, and follows a tilting camera more slowly
_SCORE_POWER = 4  # so that doubtful detections have little say


class Gravity:
    """Two estimates, in the optical frame.

    The plane that people walk on gives the one that the lifter is told. The lifted poses give the one that is
    reported. They are kept apart so that the lifter is never fed its own answer.
    """

    def __init__(self, image_up: np.ndarray) -> None:
        axis = np.array([0.0, 0.0, 1.0])
        up = np.cos(_USUAL_PITCH) * image_up - np.sin(_USUAL_PITCH) * axis
        right = cross(axis, image_up)
        self.floor_frame = Pose(columns(right, cross(up, right), up), -_USUAL_HEIGHT * up)  # x right, y ahead
        self.from_floor = up
        self.from_floor_sigma = UNKNOWN_UP_SIGMA  # radians
        self._image_up = image_up
        self._pose_sum = np.zeros(3)

    @property
    def from_poses(self) -> np.ndarray:
        return unit(self._pose_sum + 1e-3 * self._image_up)

    def add_poses(self, ups: np.ndarray, scores: np.ndarray, elapsed: float) -> None:
        """`ups` (N, 3) are what each person's pose suggests."""
        self._pose_sum = self._pose_sum * np.exp(-elapsed / _POSE_SECONDS) + scores**_SCORE_POWER @ ups

    def take_floor(self, floor: Floor) -> None:
        """From a floor that was fitted in `floor_frame`."""
        self.from_floor = unit(self.floor_frame.rotation @ floor.normal)
        self.from_floor_sigma = min(float(np.sqrt(floor.covariance[2, 2] + _UNEVEN_SIGMA**2)), UNKNOWN_UP_SIGMA)
