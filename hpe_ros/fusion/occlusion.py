"""Explains away a sighting that other cameras contradict.

Where they see a body, this camera can see no second one in the same place, nor one that is hidden right behind it.
Such a sighting is that body: detected twice, or given a wrong range.
"""

import numpy as np

from hpe_ros.common.geometry import dot, length, unit
from hpe_ros.common.skeleton import HIPS, midpoint
from hpe_ros.fusion.camera_report import CameraReport

_SAME_OUTLINE = 0.25  # mean metres from a body's joints to the rays; more delays someone who steps out from behind it
_BODY_DEPTH = 0.3  # metres that a body takes up
_RANGE_SIGMAS = 2.0


def explaining(report: CameraReport, row: int, bodies: np.ndarray, also_sighted: np.ndarray) -> np.ndarray:
    """(M,) which of the `bodies` (M, 17, 3) that other cameras see a report's sighting may be.

    `also_sighted` (M,) marks those that this report has another sighting of. A sighting that is clearly nearer than a
    body is never explained by it.
    """
    found, origin = report.sightings, report.pose.translation
    joints = found.seen[row] if found.seen[row].any() else slice(None)
    rays, offsets = report.rays[row, joints], bodies[:, joints] - origin
    along = np.maximum(dot(offsets, rays), 0)
    same_outline = length(offsets - along[..., None] * rays).mean(1) < _SAME_OUTLINE

    offset = found.positions[row] - origin
    ray = unit(offset)
    own_range = length(offset + found.scales[row] * found.poses[row, joints]).mean()
    behind = own_range - along.mean(1)
    slack = _BODY_DEPTH + _RANGE_SIGMAS * np.sqrt(ray @ found.covariances[row] @ ray)
    same_place = length(midpoint(bodies, HIPS) - found.positions[row]) < _BODY_DEPTH
    return same_place | (same_outline & (behind > -slack) & ((behind < slack) | ~also_sighted))
