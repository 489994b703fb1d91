"""The ray of a pointing arm, and where it meets the floor."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common.geometry import unit
from hpe_ros.common.skeleton import LEFT_SHOULDER, LEFT_WRIST
from hpe_ros.people import GESTURES, People

_FURTHEST_SPOT = 15.0  # metres; beyond, a degree of aim moves the spot by metres


@dataclass(frozen=True)
class Pointing:
    """Given for everyone's more outstretched arm. It means something where `active` says so."""

    active: np.ndarray  # (N,)
    origins: np.ndarray  # (N, 3) the wrist
    directions: np.ndarray  # (N, 3) from the shoulder through the wrist
    meets_floor: np.ndarray  # (N,)
    spots: np.ndarray  # (N, 3) the origin, where the ray misses the floor


def pointing_rays(people: People) -> Pointing:
    rows, up = np.arange(len(people)), people.scene.up
    origins = people.joints[rows, LEFT_WRIST + people.pointing_sides]
    directions = unit(origins - people.joints[rows, LEFT_SHOULDER + people.pointing_sides])
    height, descent = (origins - people.footprints) @ up, -directions @ up
    active = people.gestures[:, GESTURES.index("pointing")]
    meets = active & (descent * _FURTHEST_SPOT > height) & (height > 0)
    return Pointing(
        active,
        origins,
        directions,
        meets,
        origins + directions * (meets * height / np.where(meets, descent, 1))[:, None],
    )
