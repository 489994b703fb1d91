"""Measures of a 3D skeleton that hold from any viewpoint."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common import links
from hpe_ros.common import skeleton as sk
from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.geometry import cross, dot, length, level_part, unit
from hpe_ros.common.records import Column, Records
from hpe_ros.people import Scene
from hpe_ros.stages import Bodies, Motion, Sight, Tracks

_ELBOW_ANGLES, _KNEE_ANGLES = links.both_sides("elbow"), links.both_sides("knee")
_NOSE_AND_EYES = slice(0, 3)
_OUTWARD = np.array([1, -1])  # along the torso's y axis, for the left and the right arm
_CENTRE_OF_MASS = 0.4  # of the way from the hips to the shoulders
_SEATED_FROM_BEHIND = 0.1  # metres by which the lifter puts the feet too far ahead, in a low body that faces away
_HEAD_TURN_LOST = 0.6  # the lifter draws the head toward the chest's heading; this share of its turn is added back
_STRIDE_SECONDS = 0.4  # of smoothing on the ankles' speed
_SWING_SECONDS = 0.15  # and on that of both, which must show a run from its first stride
_KNEE_SECONDS = 1.0  # in which a knee's deepest bend fades
_LIFTED_ELBOW = 0.05  # metres above the shoulder, from which the hand may be beyond the image's top
_LEGS_SECONDS = 0.7  # in which legs that were seen are forgotten
_HAND_PER_FOREARM = 0.35  # from the wrist to the middle of the hand
_DEPTH_DISCOUNT = 0.4  # the share of a distance along the line of sight that may be the lifter's invention
_CLEARANCE_SECONDS = 2.0  # in which a hand's widest clearance fades
_WAVE_CLEARANCE = 0.22  # metres that a waving hand gets clear of the head, on its outward swing
_WAVE_CONFIDENCE = 0.4  # of the wrist; the swings of one that is less sure are the detector's
_WAVE_SWING = 0.07  # metres that a wrist must come back for a reversal to count; less would count noise
_WAVE_FOREARM_RISE, _WAVE_WRIST_RISE = 0.05, -0.2  # metres, for an arm to count as lifted
_WAVE_SECONDS = 1.0  # in which reversals fade while the arm is lifted,
_LOWERED_SECONDS = 0.2  # and once it is lowered


class MeasureState(Records):
    stride_speed = Column(float)
    swing_speed = Column(float)
    deepest_knee_bend = Column(float)
    legs_shown = Column(float)
    widest_clearance = Column(float, 2)
    # For each wrist, sideways in the image, since the lifter's depth wavers:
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
    legs_shown: np.ndarray  # 1 while a knee shows, and fading after
    hips_over_floor: np.ndarray  # the mid-hip above the robot's floor; infinite without one
    resolution: np.ndarray  # pixels a metre
    knee_bend: np.ndarray  # of the straighter leg
    thigh_drop: np.ndarray  # of the lower knee, below the hips
    off_balance: np.ndarray  # how far the trunk's weight is from over the feet
    speed: np.ndarray  # m/s, level
    step: np.ndarray  # from one ankle forward to the other
    stride_speed: np.ndarray  # m/s of the slower ankle, relative to the hips
    swing_speed: np.ndarray  # m/s, the mean of both
    swing_share: np.ndarray  # that over `speed`; wheels and pedals make it small
    deepest_knee_bend: np.ndarray  # of either leg, lately
    age: np.ndarray  # seconds tracked
    facing: np.ndarray  # the cosine between where the head points and the way to the robot
    slope_difference: np.ndarray  # between the arms' `arm_slope`
    # (N, 2), for the left and the right arm
    wrist_confidence: np.ndarray  # 0 where it is hidden, unless a lifted elbow stands in for it
    wrist_rise: np.ndarray  # above the shoulder
    forearm_rise: np.ndarray  # of the wrist above the elbow
    wrist_ahead: np.ndarray  # of the shoulder
    wrist_outward: np.ndarray
    forearm_outward: np.ndarray  # of the wrist from the elbow
    hand_clearance: np.ndarray  # outward of the head or above it. A hand in front of the face or the chest has none
    wrist_speed: np.ndarray  # m/s, relative to the hips
    elbow_bend: np.ndarray
    arm_slope: np.ndarray  # the sine of the arm's elevation
    arm_at_robot: np.ndarray  # the cosine between the arm and the way to the robot
    wave_reversals: np.ndarray  # how often the lifted wrist has lately changed direction


def measure(state: MeasureState, tracks: Tracks, bodies: Bodies, motion: Motion, sight: Sight) -> Measures:
    """For the N people who are seen."""
    shown, up = slice(tracks.count), motion.scene.up
    joints, rotations, angles = bodies.joints[shown], bodies.rotations[shown], bodies.angles[shown]
    heights = joints @ up
    lowest = heights.min(1)
    chest = sk.midpoint(joints, sk.SHOULDERS)
    torso = rotations[:, links.TORSO]
    positions, scales = motion.positions[shown], motion.sizes.scales[shown]
    head = sk.midpoint(joints, sk.EARS)
    gaze = unit((1 + _HEAD_TURN_LOST) * rotations[:, links.HEAD, :, 0] - _HEAD_TURN_LOST * torso[..., 0])
    to_robot = unit(level_part(motion.scene.robot - positions, up))
    views = positions - motion.viewpoints[shown]
    ranges = length(views) + 1e-9

    arms = joints[:, sk.WRISTS] - joints[:, sk.SHOULDERS]
    arms_in_torso, aims = arms @ torso, unit(arms)
    slopes = aims @ up
    wrist_rise = heights[:, sk.WRISTS] - heights[:, sk.SHOULDERS]
    forearms = joints[:, sk.WRISTS] - joints[:, sk.ELBOWS]
    forearm_rise = forearms @ up
    confidences = sight.confidences * tracks.seen
    elbow_lifted = wrist_rise - forearm_rise > _LIFTED_ELBOW
    wrist_confidence = np.where(
        tracks.seen[:, sk.WRISTS], confidences[:, sk.WRISTS], confidences[:, sk.ELBOWS] * elbow_lifted
    )
    left = torso[..., 1]
    sideways_trust = 1 - _DEPTH_DISCOUNT * (dot(left, views) / ranges)[:, None] ** 2
    hands = joints[:, sk.WRISTS] + _HAND_PER_FOREARM * forearms - head[:, None]
    outward = dot(hands, left[:, None]) * _OUTWARD * sideways_trust
    clearance = np.hypot(np.maximum(outward, 0), np.maximum(hands @ up, 0))

    lifted = (forearm_rise > _WAVE_FOREARM_RISE) & (wrist_rise > _WAVE_WRIST_RISE)
    state.widest_clearance = _peak(state.widest_clearance, clearance, tracks.intervals[:, None], _CLEARANCE_SECONDS)
    state.widest_clearance *= lifted
    may_wave = (state.widest_clearance > _WAVE_CLEARANCE) & (wrist_confidence > _WAVE_CONFIDENCE)
    _count_reversals(state, dot(arms, unit(cross(up, views))[:, None]), may_wave, tracks.intervals)

    floor = motion.scene.floor
    joint_speeds = length(bodies.joint_velocities[shown])
    off_balance = length(level_part(_CENTRE_OF_MASS * chest - sk.midpoint(joints, sk.ANKLES), up))
    from_behind = np.maximum(dot(torso[..., 0], views) / ranges, 0)
    knee_bends, speed = -angles[:, _KNEE_ANGLES], length(level_part(motion.velocities[shown], up))
    _follow_legs(state, joint_speeds[:, sk.ANKLES], knee_bends, tracks)
    return Measures(
        uprightness=rotations[:, links.WAIST, :, 2] @ up,
        hip_height=-lowest,
        chest_height=chest @ up - lowest,
        aspect_ratio=tracks.aspect_ratios * tracks.seen[:, sk.HIPS].any(1),
        face_shown=np.asarray(tracks.seen[:, _NOSE_AND_EYES].any(1)),
        legs_shown=state.legs_shown,
        hips_over_floor=(positions - floor.translation) @ up / scales if floor else np.full(tracks.count, np.inf),
        resolution=sight.focal_length * scales / ranges,
        knee_bend=knee_bends.min(1),
        thigh_drop=-heights[:, sk.KNEES].min(1),
        off_balance=off_balance - _SEATED_FROM_BEHIND * from_behind,
        speed=speed,
        step=abs(dot(joints[:, sk.LEFT_ANKLE] - joints[:, sk.RIGHT_ANKLE], rotations[:, links.BODY, :, 0])),
        stride_speed=state.stride_speed,
        swing_speed=state.swing_speed,
        swing_share=state.swing_speed / (speed + 1e-9),
        deepest_knee_bend=state.deepest_knee_bend,
        age=tracks.ages,
        facing=_facing(gaze, positions + head * scales[:, None], to_robot, motion.scene),
        slope_difference=abs(slopes[:, sk.LEFT] - slopes[:, sk.RIGHT]),
        wrist_confidence=wrist_confidence,
        wrist_rise=wrist_rise,
        forearm_rise=forearm_rise,
        wrist_ahead=arms_in_torso[..., 0],
        wrist_outward=arms_in_torso[..., 1] * _OUTWARD,
        forearm_outward=dot(forearms, left[:, None]) * _OUTWARD,
        hand_clearance=clearance,
        wrist_speed=joint_speeds[:, sk.WRISTS],
        elbow_bend=angles[:, _ELBOW_ANGLES],
        arm_slope=slopes,
        arm_at_robot=dot(aims, to_robot[:, None]),
        wave_reversals=state.reversals,
    )


def _follow_legs(state: MeasureState, ankle_speeds: np.ndarray, knee_bends: np.ndarray, tracks: Tracks) -> None:
    intervals, knee_shows = tracks.intervals, np.asarray(tracks.seen[:, sk.KNEES].any(1))
    state.stride_speed += (ankle_speeds.min(1) - state.stride_speed) * low_pass_gain(intervals, _STRIDE_SECONDS)
    state.swing_speed += (ankle_speeds.mean(1) - state.swing_speed) * low_pass_gain(intervals, _SWING_SECONDS)
    state.deepest_knee_bend = _peak(state.deepest_knee_bend, knee_bends.max(1), intervals, _KNEE_SECONDS)
    state.legs_shown = _peak(state.legs_shown, knee_shows, intervals, _LEGS_SECONDS)


def _peak(held: np.ndarray, values: np.ndarray, intervals: np.ndarray, seconds: float) -> np.ndarray:
    """A peak detector that fades with this time constant."""
    return np.maximum(held * np.exp(-intervals / seconds), values)


def _facing(gaze: np.ndarray, heads: np.ndarray, to_robot: np.ndarray, scene: Scene) -> np.ndarray:
    """Any pitch from level to that of the camera will do, since people look at a low robot mostly with their eyes."""
    camera_rise = (scene.camera.translation - heads) @ scene.up
    camera_slope = camera_rise / (np.hypot(camera_rise, length(level_part(scene.robot - heads, scene.up))) + 1e-9)
    slope = gaze @ scene.up
    wanted = slope.clip(np.minimum(camera_slope, 0), np.maximum(camera_slope, 0))
    return dot(gaze, to_robot) * np.sqrt(1 - wanted**2) + slope * wanted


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
