"""Measures of a 3D skeleton that hold from any viewpoint. Lengths are those of a body of the standard height."""

import numpy as np

from hpe_ros.common import links
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import dot, length, unit

STATE = [("wave_edges", float, (2, 2)), ("wave_reversals", float, 2), ("stride_speed", float)]

_ELBOW_ANGLES, _KNEE_ANGLES = slice(7, None, 8), slice(11, None, 8)
_OUTWARD = np.array([1, -1])
_WAVE_SWING = 0.07  # metres that a wrist must come back for a reversal to count
_WAVE_SECONDS, _STRIDE_SECONDS = 1.0, 0.4


def measure(tracks: np.ndarray, velocities: np.ndarray, to_robot: np.ndarray, up: np.ndarray) -> dict[str, np.ndarray]:
    """Each value is (N,), or (N, 2) for the left and the right side."""
    pose, rotations = tracks["pose"], tracks["rotations"]
    heights, torso = pose @ up, rotations[:, links.TORSO]
    arms = pose[:, sk.WRISTS] - pose[:, sk.SHOULDERS]
    local_arms, aims = arms @ torso, unit(arms)
    wrist_rise = heights[:, sk.WRISTS] - heights[:, sk.SHOULDERS]
    forearm_rise = heights[:, sk.WRISTS] - heights[:, sk.ELBOWS]
    chest = sk.midpoint(pose, sk.SHOULDERS)
    lean = 0.4 * chest - sk.midpoint(pose, sk.ANKLES)
    bearing = unit(to_robot - (to_robot @ up)[:, None] * up)
    gaze = rotations[:, links.HEAD, :, 0] + torso[..., 0]
    joint_speeds = length(tracks["joint_velocities"])
    fresh = 1 - np.exp(-tracks["gap"] / _STRIDE_SECONDS)
    tracks["stride_speed"] += (joint_speeds[:, sk.ANKLES].min(1) - tracks["stride_speed"]) * fresh
    return {
        "uprightness": rotations[:, links.WAIST, :, 2] @ up,
        "hip_height": -heights.min(1),  # above the body's lowest joint
        "chest_height": chest @ up - heights.min(1),
        "knee_bend": -tracks["angles"][:, _KNEE_ANGLES].max(1),  # of the straighter leg
        "thigh_drop": -heights[:, sk.KNEES].min(1),  # of the lower knee, below the hips
        "off_balance": _level_length(lean, up),  # the trunk's weight, from over the feet
        "speed": _level_length(velocities, up),
        "step": abs(dot(pose[:, sk.LEFT_ANKLE] - pose[:, sk.RIGHT_ANKLE], rotations[:, links.BODY, :, 0])),
        "age": np.maximum(tracks["last_seen"] - tracks["first_seen"], 0) * (tracks["sightings"] > 0),
        "stride_speed": tracks["stride_speed"],
        "facing": dot(unit(gaze - (gaze @ up)[:, None] * up), bearing),
        "wrist_shown": tracks["seen"][:, sk.WRISTS] | (tracks["seen"][:, sk.ELBOWS] & (forearm_rise > 0.15)),
        "wrist_rise": wrist_rise,
        "forearm_rise": forearm_rise,
        "wrist_ahead": local_arms[..., 0],
        "wrist_outward": local_arms[..., 1] * _OUTWARD,
        "wrist_to_face": length(pose[:, sk.WRISTS] - pose[:, None, sk.NOSE]),
        "wrist_speed": joint_speeds[:, sk.WRISTS],
        "elbow_bend": tracks["angles"][:, _ELBOW_ANGLES],
        "arm_slope": aims @ up,
        "arm_at_robot": dot(aims, bearing[:, None]),
        "wave_reversals": _count_reversals(tracks, local_arms[..., 1], (forearm_rise > 0.05) & (wrist_rise > -0.2)),
    }


def _level_length(vectors: np.ndarray, up: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(dot(vectors, vectors) - (vectors @ up) ** 2, 0))


def _count_reversals(tracks: np.ndarray, sideways: np.ndarray, lifted: np.ndarray) -> np.ndarray:
    """How often each lifted wrist has lately changed direction. An edge is its furthest place, and the way it went."""
    furthest, way = tracks["wave_edges"][..., 0], tracks["wave_edges"][..., 1]
    moved = sideways - furthest
    reversed_ = lifted & (moved * way <= 0) & (abs(moved) > _WAVE_SWING)
    counted = reversed_ & (way != 0)
    furthest[:] = np.where(reversed_ | (moved * way > 0) | ~lifted, sideways, furthest)
    way[:] = np.where(reversed_, np.sign(moved), way) * lifted
    reversals = tracks["wave_reversals"]
    reversals *= np.exp(-tracks["gap"][:, None] / np.where(lifted, _WAVE_SECONDS, 0.2))
    reversals += counted
    return reversals
