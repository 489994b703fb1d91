"""The table of tracks: a NumPy record a person, in which each stage keeps its own fields."""

from dataclasses import replace

import numpy as np

from hpe_ros.behaviour import describe
from hpe_ros.behaviour.falls import is_down
from hpe_ros.behaviour.path import predict_paths
from hpe_ros.common.geometry import Pose
from hpe_ros.common.skeleton import JOINT_COUNT, STANDARD_HEIGHT
from hpe_ros.fit import kinematics, smoothing
from hpe_ros.people import People, Scene
from hpe_ros.track import motion
from hpe_ros.track.names import POOL_SIZE, NamePool

MEMORY_SECONDS = 3.5  # how long an unseen person keeps their id
SIGHTINGS_TO_CONFIRM = 3
_UNCONFIRMED_SECONDS = 0.35
_FIRST_GAP = 0.1
_SIGNAL_SECONDS = 0.5  # how long a hidden person's gesture stands
_ROBOT_SECONDS = 0.2  # of smoothing on the robot's velocity
_MOST_TRACKS = POOL_SIZE - 56  # the rest of the names cool off, so that none is reused at once

_STATE = [
    ("id", np.int64),
    ("name", "U5"),
    ("score", float),
    ("sightings", np.int64),
    ("first_seen", float),
    ("last_seen", float),
    ("gap", float),  # seconds between the last sighting and this frame
    ("box", float, 4),
    ("keypoints", float, (JOINT_COUNT, 3)),
    ("seen", bool, JOINT_COUNT),
    ("joint_errors", float, JOINT_COUNT),
    ("scale", float),  # the person's height over the standard one
    ("scale_sigma", float),  # as a ratio
    ("range_source", np.uint8),
    *motion.STATE,
    *smoothing.STATE,
    *kinematics.STATE,
    *describe.STATE,
]


class Roster:
    def __init__(self, owner: str, extra_state: list) -> None:
        self.tracks = np.zeros(0, np.dtype(_STATE + extra_state, align=True))
        self.stamp = -np.inf
        self._names = NamePool(owner)
        self.next_id = 1
        self._scene: Scene | None = None

    def advance(self, stamp: float, up: np.ndarray) -> np.ndarray:
        """Predicts everyone to `stamp`. Returns those who are now forgotten."""
        tracks = self.tracks
        tracks["gap"] = stamp - tracks["last_seen"]
        # Two frames' grace keeps a new track alive at a low frame rate.
        grace = min(max(_UNCONFIRMED_SECONDS, 2 * (stamp - self.stamp)), MEMORY_SECONDS)
        gone = self.drop((tracks["gap"] > np.where(self.confirmed, MEMORY_SECONDS, grace)) & ~tracks["fallen"])
        if len(self.tracks):
            motion.predict(self.tracks, stamp - self.stamp, up, is_down(self.tracks))
        self.stamp = stamp
        return gone

    def clear(self) -> np.ndarray:
        """Forgets everyone. Ids are still never reused."""
        self.stamp, self._scene = -np.inf, None
        return self.drop(np.ones(len(self.tracks), bool))

    def drop(self, unwanted: np.ndarray) -> np.ndarray:
        if not unwanted.any():
            return self.tracks[:0]
        gone, self.tracks = self.tracks.compress(unwanted), self.tracks.compress(~unwanted)
        for name in gone["name"].tolist():
            self._names.give_back(name)
        return gone

    @property
    def confirmed(self) -> np.ndarray:
        return self.tracks["sightings"] >= SIGHTINGS_TO_CONFIRM

    def admit(self, matched: np.ndarray, new_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Reorders the table into the matched tracks, new ones, and the rest. Returns views: seen and unseen."""
        unmatched = np.ones(len(self.tracks), bool)
        unmatched[matched] = False
        seen_count = len(matched) + new_count
        rest = np.flatnonzero(unmatched)
        if seen_count + len(rest) > _MOST_TRACKS:
            rest = rest[np.argsort((self.tracks["gap"] * ~self.tracks["fallen"])[rest])]
            rest, crowded_out = np.split(rest, [_MOST_TRACKS - seen_count])
            for name in self.tracks["name"][crowded_out].tolist():
                self._names.give_back(name)
        table = np.zeros(seen_count + len(rest), self.tracks.dtype)
        self.tracks.take(matched, out=table[: len(matched)], mode="clip")
        self.tracks.take(rest, out=table[seen_count:], mode="clip")
        if new_count:
            new = table[len(matched) : seen_count]
            new["id"] = np.arange(self.next_id, self.next_id + new_count)
            new["name"] = [self._names.take() for _ in range(new_count)]
            new["first_seen"], new["gap"] = self.stamp, _FIRST_GAP
            self.next_id += new_count
        self.tracks = table
        return table[:seen_count], table[seen_count:]

    def finish(
        self, seen_count: int, camera: Pose, up: np.ndarray, floor: Pose | None
    ) -> tuple[Scene, np.ndarray, np.ndarray]:
        """Ends a frame. Returns its scene, and every track's position and velocity with their covariance."""
        scene, before = Scene(self.stamp, camera, up, floor, np.zeros(3)), self._scene
        if before and (elapsed := scene.stamp - before.stamp) > 0:
            change = (scene.robot - before.robot) / elapsed - before.robot_velocity
            scene.robot_velocity[:] = before.robot_velocity + change * (1 - np.exp(-elapsed / _ROBOT_SECONDS))
        self._scene = scene
        state, covariance = motion.estimate(self.tracks)
        if seen_count:
            seen = self.tracks[:seen_count]
            describe.describe(seen, state[:seen_count], scene)
            seen["sightings"] += 1
            seen["last_seen"] = self.stamp
        return scene, state, covariance


def as_people(scene: Scene, tracks: np.ndarray, state: np.ndarray, covariance: np.ndarray) -> People:
    """`tracks` must be a copy. `state` and `covariance` are over position and velocity."""
    scale = tracks["scale"]
    unseen_for = scene.stamp - tracks["last_seen"]
    recent = (unseen_for < _SIGNAL_SECONDS)[:, None]
    signals, signal_confidences = tracks["signals"] & recent, tracks["signal_confidences"] * recent
    people = People(
        scene=scene,
        ids=tracks["id"],
        names=tracks["name"],
        scores=tracks["score"],
        boxes=tracks["box"],
        keypoints=tracks["keypoints"],
        joints=tracks["pose"] * scale[:, None, None] + state[:, None, :3],
        joint_errors=tracks["joint_errors"] * scale[:, None] + 0.2 * np.minimum(unseen_for, 1)[:, None],
        seen=tracks["seen"] & (unseen_for == 0)[:, None],
        rotations=tracks["rotations"],
        angles=tracks["angles"],
        positions=state[:, :3],
        covariances=covariance[:, :3, :3],
        velocities=state[:, 3:],
        velocity_covariances=covariance[:, 3:, 3:],
        heights=scale * STANDARD_HEIGHT,
        height_sigmas=scale * tracks["scale_sigma"] * STANDARD_HEIGHT,
        range_sources=tracks["range_source"],
        unseen_for=unseen_for,
        tracked_for=scene.stamp - tracks["first_seen"],
        turn_rates=tracks["turn_rate"] * np.exp(-unseen_for),
        postures=tracks["posture"],
        posture_confidences=tracks["posture_confidence"],
        gestures=signals[:, :-1],
        gesture_confidences=signal_confidences[:, :-1],
        pointing_sides=tracks["arm_odds"].argmax(1),
        attentive=signals[:, -1],
        attention_confidences=signal_confidences[:, -1],
        fallen=tracks["fallen"],
        fall_confidences=tracks["fall_confidence"],
        **dict.fromkeys(("paths", "path_sigmas", "approach_times", "approach_distances"), scale),
    )
    paths = predict_paths(people)
    return replace(
        people,
        paths=paths.points,
        path_sigmas=paths.sigmas,
        approach_times=paths.approach_times,
        approach_distances=paths.approach_distances,
    )
