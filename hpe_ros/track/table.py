"""The track table: who is known, since when, and when they are forgotten. One camera and fusion both use it."""

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from hpe_ros.common.filters import low_pass_gain
from hpe_ros.common.geometry import Pose
from hpe_ros.common.records import Column
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.people import Scene
from hpe_ros.stages import Behaviour, Tracks
from hpe_ros.track import motion
from hpe_ros.track.names import POOL_SIZE, NamePool

MEMORY_SECONDS = 3.5  # how long an unseen person keeps their id; longer risks giving it to someone else
_SIGHTINGS_TO_CONFIRM = 3
_UNCONFIRMED_SECONDS = 0.35  # how long a track with fewer sightings is kept
_UNCONFIRMED_FRAMES = 2  # or for this many frames, at a low rate
_FIRST_INTERVAL = 0.1  # seconds that a first sighting counts for
_RESTING_SECONDS = 0.3  # someone down and unseen for this long stays where they are
_ROBOT_SECONDS = 0.2  # of smoothing on the robot's velocity
_MOST_TRACKS = POOL_SIZE - 56  # the rest of the names cool off, so that none is reused at once


class TrackState(motion.MotionState):
    key = Column(np.int64)  # of the track, which follows one body; the id may move to another track
    id = Column(np.int64)
    name = Column("U5")
    sightings = Column(np.int64)
    first_seen = Column(float)  # stamps
    last_seen = Column(float)
    time_since_seen = Column(float)  # from the last sighting before this frame
    identity_doubt = Column(float)  # the probability that the id has passed to someone else
    # The last sighting.
    score = Column(float)
    box = Column(float, 4)
    keypoints = Column(float, JOINT_COUNT, 3)
    seen = Column(bool, JOINT_COUNT)
    # What the behaviour stage last said.
    fallen = Column(bool)
    is_down = Column(bool)
    held = Column(bool)  # they are kept while unseen, as someone fallen is
    at_rest = Column(bool)  # their prediction has stopped

    @property
    def is_kept(self) -> np.ndarray:
        """Whether time alone doesn't end the track."""
        return self.fallen | self.held

    @property
    def confirmed(self) -> np.ndarray:
        return self.sightings >= _SIGHTINGS_TO_CONFIRM


State = TypeVar("State", bound=TrackState)


class TrackTable(Generic[State]):
    """For each frame, call `advance`, `admit` and `finish`. `owner` makes its names differ from another table's."""

    def __init__(self, kind: type[State], owner: str) -> None:
        self.rows = kind.zeros(0)
        self.stamp = -np.inf
        self.next_id = 1
        self.names = NamePool(owner)
        self.on_end: Callable[[State], None] = lambda _: None  # hears of the tracks that are dropped
        self._scene: Scene | None = None

    def clear(self) -> None:
        """Forgets everyone. Ids are still never reused."""
        self.stamp, self._scene = -np.inf, None
        self.drop(np.ones(len(self.rows), bool))

    def drop(self, unwanted: np.ndarray) -> None:
        if unwanted.any():
            self.on_end(self.rows[unwanted])
            self.names.give_back(self.rows.name[unwanted].tolist())
            self.rows = self.rows[~unwanted]

    def advance(self, stamp: float, up: np.ndarray, is_cut: bool = False) -> np.ndarray:
        """Predicts everyone to `stamp`. Returns the keys of the tracks that end now."""
        rows, elapsed = self.rows, stamp - self.stamp
        self.stamp = stamp
        rows.time_since_seen = stamp - rows.last_seen
        grace = min(max(_UNCONFIRMED_SECONDS, _UNCONFIRMED_FRAMES * elapsed), MEMORY_SECONDS)
        expired = (is_cut | (rows.time_since_seen > np.where(rows.confirmed, MEMORY_SECONDS, grace))) & ~rows.is_kept
        self.drop(expired)
        if len(self.rows):
            self._predict(elapsed, up)
        return rows.key[expired]

    def admit(self, matched: np.ndarray, new_count: int) -> State:
        """Reorders the table: the `matched` rows, then new tracks, then the rest. Returns a view of the first two."""
        rows, seen_count = self.rows, len(matched) + new_count
        unmatched = np.ones(len(rows), bool)
        unmatched[matched] = False
        rest = np.flatnonzero(unmatched)
        if seen_count + len(rest) > _MOST_TRACKS:
            rest = rest[np.argsort((rows.time_since_seen * ~rows.is_kept)[rest])]
            rest, crowded_out = np.split(rest, [_MOST_TRACKS - seen_count])
            self.names.give_back(rows.name[crowded_out].tolist())
        self.rows = rows.rearranged(np.concatenate([matched, np.full(new_count, -1), rest]))
        if new_count:
            new = self.rows[len(matched) : seen_count]
            self.give_new_ids(new)
            new.key = new.id
            new.first_seen = new.last_seen = self.stamp
            new.time_since_seen = _FIRST_INTERVAL
        return self.rows[:seen_count]

    def give_new_ids(self, tracks: State) -> None:
        tracks.id = np.arange(self.next_id, self.next_id + len(tracks))
        tracks.name = [self.names.take() for _ in range(len(tracks))]
        self.next_id += len(tracks)

    def tracks(self, seen: np.ndarray, aspect_ratios: np.ndarray) -> Tracks:
        """The table as the other stages see it. The arguments have a row for each track that `admit` returned."""
        count = len(seen)
        shown = self.rows[:count]
        unseen_for = self.rows.time_since_seen.copy()
        unseen_for[:count] = 0
        return Tracks(
            ids=self.rows.key,
            unseen_for=unseen_for,
            intervals=shown.time_since_seen.copy(),
            is_new=shown.sightings == 0,
            ages=shown.last_seen - shown.first_seen,
            seen=seen,
            aspect_ratios=aspect_ratios,
        )

    def scene(self, camera: Pose, up: np.ndarray, floor: Pose | None) -> Scene:
        """This frame's scene, with the robot's velocity from the one before. Call it once a frame."""
        scene, before = Scene(self.stamp, camera, up, floor, np.zeros(3)), self._scene
        if before and (elapsed := scene.stamp - before.stamp) > 0:
            change = (scene.robot - before.robot) / elapsed - before.robot_velocity
            scene.robot_velocity[:] = before.robot_velocity + change * low_pass_gain(elapsed, _ROBOT_SECONDS)
        self._scene = scene
        return scene

    def finish(self, tracks: Tracks, behaviour: Behaviour) -> None:
        """Counts this frame's sightings, and notes who is down."""
        self.rows.sightings[: tracks.count] += 1
        self.rows.last_seen[: tracks.count] = self.stamp
        self.rows.fallen = behaviour.fallen
        self.rows.is_down = behaviour.is_down

    def _predict(self, elapsed: float, up: np.ndarray) -> None:
        rows = self.rows
        resting = rows.at_rest | (rows.is_down & (rows.time_since_seen > _RESTING_SECONDS))
        unmoved = rows[resting] if resting.any() else None
        motion.predict(rows, elapsed, up)
        if unmoved:
            unmoved.means[..., motion.VELOCITY] = 0
            rows[resting] = unmoved
