"""What comes out of the pipeline. Lengths are metres, times seconds, and angles radians."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from enum import IntFlag
from functools import cached_property
from typing import overload

import numpy as np

from hpe_ros.common.geometry import Pose, cross, length, level_part, ray_covariances, unit
from hpe_ros.common.links import BODY
from hpe_ros.common.skeleton import CLEARANCES, HIPS, SHOULDERS

POSTURES = ("standing", "walking", "running", "sitting", "crouching", "lying", "unknown")
GESTURES = ("left_hand_raised", "right_hand_raised", "both_hands_raised", "waving", "stop", "arms_crossed", "pointing")
TURN_RATE_SIGMA = 0.4  # rad/s

_HALF_HIP_WIDTH = 0.115  # metres: the lever that turns an error in the hips into one in heading
_SPINE_LENGTH = 0.5  # metres: and one in the shoulders into tilt
_TURN_SIGMA_LIMITS = (0.05, np.pi / 2)
_TILT_SIGMA_LIMITS = (0.03, np.pi / 2)
_TOWARD_THE_HEAD = 0.05  # its share in the heading; it decides only for someone who lies on their side
_MOST_PRINTED = 10


class RangeSource(IntFlag):
    SIZE = 1
    GROUND = 2
    DEPTH = 4
    CAMERAS = 8


@dataclass(frozen=True)
class Scene:
    """What holds for a whole frame."""

    stamp: float
    camera: Pose  # the optical frame
    up: np.ndarray  # against gravity; estimated from the people where the camera's pose is unknown
    floor: Pose | None  # a frame on the floor, with z up: the robot
    robot_velocity: np.ndarray

    @property
    def robot(self) -> np.ndarray:
        """Where the robot is, or else the camera."""
        return (self.floor or self.camera).translation

    def transformed(self, pose: Pose) -> "Scene":
        floor = pose @ self.floor if self.floor else None
        turn = pose.rotation
        return Scene(self.stamp, pose @ self.camera, turn @ self.up, floor, turn @ self.robot_velocity)


@dataclass(frozen=True, repr=False, eq=False)
class Person:
    """One row of `People`, which documents the fields."""

    id: int
    name: str
    score: float
    box: np.ndarray
    keypoints: np.ndarray
    joints: np.ndarray
    joint_errors: np.ndarray
    seen: np.ndarray
    rotations: np.ndarray
    angles: np.ndarray
    position: np.ndarray
    covariance: np.ndarray
    velocity: np.ndarray
    velocity_covariance: np.ndarray
    distance: float  # from the camera to the mid-hip
    footprint: np.ndarray
    forward: np.ndarray
    height: float
    height_sigma: float
    range_source: RangeSource
    unseen_for: float
    tracked_for: float
    identity_confidence: float
    turn_rate: float
    posture: str  # one of POSTURES
    posture_confidence: float
    gestures: tuple[str, ...]  # those of GESTURES that are being made
    gesture_confidences: dict[str, float]
    attentive: bool
    attention_confidence: float
    fallen: bool
    fall_confidence: float
    path: np.ndarray
    path_sigmas: np.ndarray
    approach_time: float
    approach_distance: float

    def __repr__(self) -> str:
        words = [f"{self.distance:.1f} m away", "fallen" if self.fallen else self.posture, *self.gestures]
        if self.unseen_for:
            words.append(f"unseen for {self.unseen_for:.1f} s")
        return f"<Person {self.id}: {', '.join(words)}>"


@dataclass(frozen=True, repr=False, eq=False)
class People:
    """Everyone in one frame, as arrays with a row for each of the N people.

    3D is in the fixed frame where the camera's pose was given, and in the optical frame otherwise.
    `people[0]` and iteration give a `Person`. A slice, a mask or an array of indices gives `People`.
    """

    scene: Scene
    ids: np.ndarray  # (N,) never reused
    names: np.ndarray  # (N,) five characters, for TF
    scores: np.ndarray  # (N,) 0 to 1
    boxes: np.ndarray  # (N, 4) pixels: left, top, right, bottom
    keypoints: np.ndarray  # (N, 17, 3): u, v, confidence
    joints: np.ndarray  # (N, 17, 3)
    joint_errors: np.ndarray  # (N, 17) the expected error, relative to the mid-hip
    seen: np.ndarray  # (N, 17) False for an inferred joint
    rotations: np.ndarray  # (N, 16, 3, 3) of `links.LINK_NAMES`
    angles: np.ndarray  # (N, 20) of `links.ANGLE_NAMES`
    positions: np.ndarray  # (N, 3) the mid-hip
    covariances: np.ndarray  # (N, 3, 3)
    velocities: np.ndarray  # (N, 3)
    velocity_covariances: np.ndarray  # (N, 3, 3)
    heights: np.ndarray  # (N,) standing
    height_sigmas: np.ndarray  # (N,)
    range_sources: np.ndarray  # (N,) RangeSource flags
    viewpoints: np.ndarray  # (N, 3) the camera that each range is measured from
    unseen_for: np.ndarray  # (N,) above 0 the person is coasting on a prediction
    tracked_for: np.ndarray  # (N,)
    identity_confidences: np.ndarray  # (N,) the probability that each id is still on the person whom it was on
    turn_rates: np.ndarray  # (N,) rad/s of the heading, anticlockwise from above
    postures: np.ndarray  # (N,) indices into POSTURES
    posture_confidences: np.ndarray  # (N,)
    gestures: np.ndarray  # (N, 7) whether each of GESTURES is being made
    gesture_confidences: np.ndarray  # (N, 7)
    pointing_sides: np.ndarray  # (N,) 0 for the left arm, and 1 for the right
    attentive: np.ndarray  # (N,) whether the head points at the robot
    attention_confidences: np.ndarray  # (N,)
    fallen: np.ndarray  # (N,)
    fall_confidences: np.ndarray  # (N,)
    paths: np.ndarray  # (N, 6, 3) the predicted mid-hip, every half second
    path_sigmas: np.ndarray  # (N, 6) level, and the same in every direction
    approach_times: np.ndarray  # (N,) until the person is closest to the robot, within the path
    approach_distances: np.ndarray  # (N,) level, between their centres then

    def __len__(self) -> int:
        return len(self.ids)

    @overload
    def __getitem__(self, which: int | np.integer) -> Person: ...

    @overload
    def __getitem__(self, which: slice | np.ndarray | list) -> "People": ...

    def __getitem__(self, which: int | np.integer | slice | np.ndarray | list) -> "Person | People":
        if isinstance(which, int | np.integer):
            return self._person(int(which))
        return People(self.scene, *[getattr(self, name)[which] for name in _ARRAY_FIELDS])

    def __iter__(self) -> Iterator[Person]:
        return map(self._person, range(len(self)))

    def __repr__(self) -> str:
        lines = [f"<People at {self.scene.stamp:.2f} s: {len(self)}>"]
        lines += [f"  {person}" for person in self[:_MOST_PRINTED]]
        if len(self) > _MOST_PRINTED:
            lines.append(f"  and {len(self) - _MOST_PRINTED} more")
        return "\n".join(lines)

    @cached_property
    def distances(self) -> np.ndarray:
        """(N,) from the camera to each mid-hip."""
        return length(self.positions - self.scene.camera.translation)

    @cached_property
    def footprints(self) -> np.ndarray:
        """(N, 3) the point under each mid-hip that is level with the lowest part of the body."""
        up = self.scene.up
        lowest = (self.joints @ up - CLEARANCES).min(1)
        return self.positions + (lowest - self.positions @ up)[:, None] * up

    @cached_property
    def forward(self) -> np.ndarray:
        """(N, 3) the way that each body faces, level with the floor."""
        return level_forward(self.rotations, self.scene.up)

    @cached_property
    def orientation_covariances(self) -> np.ndarray:
        """(N, 3, 3) of the body's rotation, from how unsure the shoulders and hips are."""
        turn = (self.joint_errors[:, HIPS].mean(1) / _HALF_HIP_WIDTH).clip(*_TURN_SIGMA_LIMITS)
        tilt = (self.joint_errors[:, SHOULDERS].mean(1) / _SPINE_LENGTH).clip(*_TILT_SIGMA_LIMITS)
        return ray_covariances(self.rotations[:, BODY, :, 2], tilt, turn)

    def transformed(self, pose: Pose) -> "People":
        """The same people in the frame that sees the present one as `pose`."""
        turn = pose.rotation
        return replace(
            self,
            scene=self.scene.transformed(pose),
            joints=pose.apply(self.joints),
            rotations=turn @ self.rotations,
            positions=pose.apply(self.positions),
            covariances=turn @ self.covariances @ turn.T,
            velocities=self.velocities @ turn.T,
            velocity_covariances=turn @ self.velocity_covariances @ turn.T,
            viewpoints=pose.apply(self.viewpoints),
            paths=pose.apply(self.paths),
        )

    def in_optical_frame(self) -> "People":
        """The same people as the camera sees them: x right, y down, z forward."""
        return self.transformed(self.scene.camera.inverse())

    def _person(self, row: int) -> Person:
        if not -len(self) <= row < len(self):
            raise IndexError(f"There is no person {row} among these {len(self)}. An index is a row, not an id.")
        return Person(
            id=int(self.ids[row]),
            name=str(self.names[row]),
            score=float(self.scores[row]),
            box=self.boxes[row],
            keypoints=self.keypoints[row],
            joints=self.joints[row],
            joint_errors=self.joint_errors[row],
            seen=self.seen[row],
            rotations=self.rotations[row],
            angles=self.angles[row],
            position=self.positions[row],
            covariance=self.covariances[row],
            velocity=self.velocities[row],
            velocity_covariance=self.velocity_covariances[row],
            distance=float(self.distances[row]),
            footprint=self.footprints[row],
            forward=self.forward[row],
            height=float(self.heights[row]),
            height_sigma=float(self.height_sigmas[row]),
            range_source=RangeSource(int(self.range_sources[row])),
            unseen_for=float(self.unseen_for[row]),
            tracked_for=float(self.tracked_for[row]),
            identity_confidence=float(self.identity_confidences[row]),
            turn_rate=float(self.turn_rates[row]),
            posture=POSTURES[self.postures[row]],
            posture_confidence=float(self.posture_confidences[row]),
            gestures=tuple(itertools.compress(GESTURES, self.gestures[row])),
            gesture_confidences=dict(zip(GESTURES, self.gesture_confidences[row].tolist(), strict=True)),
            attentive=bool(self.attentive[row]),
            attention_confidence=float(self.attention_confidences[row]),
            fallen=bool(self.fallen[row]),
            fall_confidence=float(self.fall_confidences[row]),
            path=self.paths[row],
            path_sigmas=self.path_sigmas[row],
            approach_time=float(self.approach_times[row]),
            approach_distance=float(self.approach_distances[row]),
        )


_ARRAY_FIELDS = [field.name for field in fields(People)[1:]]


def level_forward(rotations: np.ndarray, up: np.ndarray) -> np.ndarray:
    """(N, 3) the way that bodies with these link rotations (N, 16, 3, 3) face, level with the floor."""
    left = rotations[:, BODY, :, 1]
    spine = rotations[:, BODY, :, 2]
    return unit(cross(left, up) + _TOWARD_THE_HEAD * level_part(spine, up))
