"""Measures of a 3D skeleton that hold from any viewpoint."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common import links
from hpe_ros.common import skeleton as sk
from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.geometry import dot, length, level_part, unit
from hpe_ros.common.records import Column, Records
from hpe_ros.stages import Bodies, Motion, Tracks

_ELBOW_ANGLES, _KNEE_ANGLES = links.both_sides("elbow"), links.both_sides("knee")
_NOSE_AND_EYES = slice(0, 3)
_OUTWARD = np.array([1, -1])  # along the torso's y axis, for the left and the right arm
_CENTRE_OF_MASS = 0.4  # of the way from the hips to the shoulders
_STRIDE_SECONDS = 0.4  # of smoothing on the ankles' speed
_UPRIGHT_FOREARM = 0.15  # metres of rise, from which a hidden wrist counts as shown
_WAVE_SWING = 0.07  # metres that a wrist must come back for a reversal to count; less would count noise
_WAVE_FOREARM_RISE, _WAVE_WRIST_RISE = 0.05, -0.2  # metres, for an arm to count as lifted
_WAVE_SECONDS = 1.0  # in which reversals fade while the arm is lifted,
_LOWERED_SECONDS = 0.2  # and once it is lowered


class MeasureState(Records):
    stride_speed = Column(float)
    # For each wrist, sideways:
    swing_extreme = Column(float, 2)  # the furthest that it has gone on this swing
    swing_direction = Column(float, 2)  # 1, -1, or 0 before the first swing
    reversals = Column(float, 2)


@dataclass(frozen=True)
class Measures:
    """Lengths are metres on a body of the standard height, and angles radians."""

    # (N,)
    uprightness: np.ndarray  # the cosine between the spine and up
    hip_height: np.ndarray  # above the body's lowest joint
    chest_height: np.ndarray
    aspect_ratio: np.ndarray  # the outline's width over its height; 0 unless a hip shows
    face_shown: np.ndarray  # the nose or an eye
    knee_bend: np.ndarray  # of the straighter leg
    thigh_drop: np.ndarray  # of the lower knee, below the hips
    off_balance: np.ndarray  # how far the trunk's weight is from over the feet
    speed: np.ndarray  # m/s, level
    step: np.ndarray  # from one ankle forward to the other
    stride_speed: np.ndarray  # m/s of the slower ankle, relative to the hips
    age: np.ndarray  # seconds tracked
    facing: np.ndarray  # the cosine between where head and torso face, and the way to the robot
    # (N, 2), for the left and the right arm
    wrist_shown: np.ndarray
    wrist_rise: np.ndarray  # above the shoulder
    forearm_rise: np.ndarray  # of the wrist above the elbow
    wrist_ahead: np.ndarray  # of the shoulder
    wrist_outward: np.ndarray
    wrist_to_face: np.ndarray
    wrist_speed: np.ndarray  # m/s, relative to the hips
    elbow_bend: np.ndarray
    arm_slope: np.ndarray  # the sine of the arm's elevation
    arm_at_robot: np.ndarray  # the cosine between the arm and the way to the robot
    wave_reversals: np.ndarray  # how often the lifted wrist has lately changed direction


def measure(state: MeasureState, tracks: Tracks, bodies: Bodies, motion: Motion) -> Measures:
    """For the N people who are seen."""
    shown, up = slice(tracks.count), motion.scene.up
    joints, rotations, angles = bodies.joints[shown], bodies.rotations[shown], bodies.angles[shown]
    heights = joints @ up
    lowest = heights.min(1)
    chest = sk.midpoint(joints, sk.SHOULDERS)
    torso = rotations[:, links.TORSO]
    gaze = rotations[:, links.HEAD, :, 0] + torso[..., 0]
    to_robot = unit(level_part(motion.scene.robot - motion.positions[shown], up))

    arms = joints[:, sk.WRISTS] - joints[:, sk.SHOULDERS]
    arms_in_torso, aims = arms @ torso, unit(arms)
    wrist_rise = heights[:, sk.WRISTS] - heights[:, sk.SHOULDERS]
    forearm_rise = heights[:, sk.WRISTS] - heights[:, sk.ELBOWS]
    lifted = (forearm_rise > _WAVE_FOREARM_RISE) & (wrist_rise > _WAVE_WRIST_RISE)
    _count_reversals(state, arms_in_torso[..., 1], lifted, tracks.intervals)

    joint_speeds = length(bodies.joint_velocities[shown])
    slower_ankle = joint_speeds[:, sk.ANKLES].min(1)
    state.stride_speed += (slower_ankle - state.stride_speed) * low_pass_gain(tracks.intervals, _STRIDE_SECONDS)
    return Measures(
        uprightness=rotations[:, links.WAIST, :, 2] @ up,
        hip_height=-lowest,
        chest_height=chest @ up - lowest,
        aspect_ratio=tracks.aspect_ratios * tracks.seen[:, sk.HIPS].any(1),
        face_shown=np.asarray(tracks.seen[:, _NOSE_AND_EYES].any(1)),
        knee_bend=-angles[:, _KNEE_ANGLES].max(1),
        thigh_drop=-heights[:, sk.KNEES].min(1),
        off_balance=length(level_part(_CENTRE_OF_MASS * chest - sk.midpoint(joints, sk.ANKLES), up)),
        speed=length(level_part(motion.velocities[shown], up)),
        step=abs(dot(joints[:, sk.LEFT_ANKLE] - joints[:, sk.RIGHT_ANKLE], rotations[:, links.BODY, :, 0])),
        stride_speed=state.stride_speed,
        age=tracks.ages,
        facing=dot(unit(level_part(gaze, up)), to_robot),
        wrist_shown=tracks.seen[:, sk.WRISTS] | (tracks.seen[:, sk.ELBOWS] & (forearm_rise > _UPRIGHT_FOREARM)),
        wrist_rise=wrist_rise,
        forearm_rise=forearm_rise,
        wrist_ahead=arms_in_torso[..., 0],
        wrist_outward=arms_in_torso[..., 1] * _OUTWARD,
        wrist_to_face=length(joints[:, sk.WRISTS] - joints[:, None, sk.NOSE]),
        wrist_speed=joint_speeds[:, sk.WRISTS],
        elbow_bend=angles[:, _ELBOW_ANGLES],
        arm_slope=aims @ up,
        arm_at_robot=dot(aims, to_robot[:, None]),
        wave_reversals=state.reversals,
    )


def _count_reversals(state: MeasureState, sideways: np.ndarray, lifted: np.ndarray, intervals: np.ndarray) -> None:
    """Peak detection with hysteresis on each wrist's sideways place (N, 2)."""
    moved = sideways - state.swing_extreme
    direction = state.swing_direction
    goes_on = moved * direction > 0
    turns_back = lifted & ~goes_on & (abs(moved) > _WAVE_SWING)
    fading = np.exp(-intervals[:, None] / np.where(lifted, _WAVE_SECONDS, _LOWERED_SECONDS))
    state.reversals = state.reversals * fading + (turns_back & (direction != 0))
    state.swing_extreme = np.where(turns_back | goes_on | ~lifted, sideways, state.swing_extreme)
    state.swing_direction = np.where(turns_back, np.sign(moved), direction) * lifted
