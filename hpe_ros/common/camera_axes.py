"""Tells a camera's link (x forward, z up) from its optical frame (x right, y down, z forward), as REP 103 has them.

A link that is tilted down by an angle has the same pose as an optical frame that lies on its side and looks up by 90
degrees less that angle. So it comes down to whether a camera at that height would look that far up.
"""

import math

import numpy as np

OPTICAL_IN_LINK = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])
_LEVEL = 0.5  # the sine of the roll up to which a link is recognised
_OVERHEAD_METRES = 2.0
# Degrees above the horizon from which a camera on its side is not believed. Lower catches links that are tilted further
# down, and has more real cameras ask for `camera_axes`.
_MOST_OVERHEAD, _MOST_BELOW, _MOST_IF_NAMED_OPTICAL = -5.0, 12.0, 45.0


def has_level_y(rotation: np.ndarray) -> bool:
    """True of a link at any tilt, and of an optical frame only on its side or looking steeply up or down."""
    return bool(abs(rotation[2, 1]) < _LEVEL)


def seems_a_link(rotation: np.ndarray, height: float, named_optical: bool = False) -> bool:
    """`rotation` (3, 3) is the frame in one with z up, and `height` is in metres above the floor."""
    most = _MOST_IF_NAMED_OPTICAL if named_optical else _MOST_BELOW
    if height > _OVERHEAD_METRES:
        most = _MOST_OVERHEAD
    return has_level_y(rotation) and bool(rotation[2, 2] > math.sin(math.radians(most)))
