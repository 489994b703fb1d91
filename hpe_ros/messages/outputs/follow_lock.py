"""The lock on the one person to follow: a state machine over `People`, with no ROS in it."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from hpe_ros.common import boxes
from hpe_ros.messages.node_settings import OutputSettings
from hpe_ros.messages.outputs.follow_choice import Callers, Established
from hpe_ros.people import People

BY_SIGNAL, NEAREST = 0, -1  # values of follow_id
_UNSURE_BELOW, _SURE_FROM = 0.8, 0.9  # confidences; higher follows a stranger less often, and stops more often
_LONGEST_PREDICTION = 1.0  # seconds for which someone hidden is still followed
_LEAST_CONFIDENCE = 1e-3
_NEWCOMER_SECONDS = 3.0  # for which a new track may still be recognised as someone known, and get their id
_SAME_TRACK_OVERLAP = 0.5  # of its boxes in two frames in a row


class State(IntEnum):
    IDLE = 0
    FOLLOWING = 1
    UNSURE = 2
    LOST = 3


@dataclass(frozen=True)
class Status:
    """The lock after one frame."""

    state: State
    id: int = 0
    confidence: float = 0.0
    row: int | None = None  # in the frame's people; given only while following


@dataclass
class _Target:
    id: int
    followed_at: float | None = None  # the stamp that the timeout runs from; None until they are first seen
    best_confidence: float = _LEAST_CONFIDENCE  # the tracker's, since they were chosen
    is_doubted: bool = False


class FollowLock:
    """Holds until `release`, a new `follow_id`, or `follow_timeout` seconds of being lost or unsure."""

    def __init__(self) -> None:
        self._callers = Callers()
        self._established = Established()
        self._target: _Target | None = None
        self._follow_id: int | None = None
        self._before: People | None = None

    def release(self) -> int:
        """Lets go, and returns the id that was locked on to, or 0."""
        target, self._target = self._target, None
        self._established = Established()
        return target.id if target else 0

    def restart(self, follow_id: int) -> None:
        """Lets go, and chooses as `follow_id` says."""
        self.release()
        self._follow_id = follow_id
        if follow_id > 0:
            self._target = _Target(follow_id)

    def update(self, people: People, settings: OutputSettings) -> Status:
        """Call it for every frame."""
        stamp, before, self._before = people.scene.stamp, self._before, people
        if before is not None and stamp < before.scene.stamp:  # as when a bag loops: every track has ended
            self._callers, self._follow_id = Callers(), None
        if settings.follow_id != self._follow_id:
            self.restart(settings.follow_id)
        followed_at = self._target.followed_at if self._target else None
        if followed_at is not None and stamp - followed_at > settings.follow_timeout:
            self.release()
        if self._target and before is not None and (known_id := _recognised_as(self._target.id, before, people)):
            self._target = _Target(known_id, stamp)
        self._choose(people, settings)
        return _judge(self._target, people) if self._target else Status(State.IDLE)

    def _choose(self, people: People, settings: OutputSettings) -> None:
        rows = self._callers.update(people, settings.follow_hold, settings.follow_range)
        if settings.follow_id == BY_SIGNAL:
            for number in people.ids[rows].tolist():
                # A new call from the locked id settles any doubt about it. Nobody else's counts.
                if self._target is None or self._target.id == number:
                    self._target = _Target(number, people.scene.stamp)
        elif settings.follow_id == NEAREST and self._target is None and (rows := self._established.update(people)):
            self._target = _Target(int(people.ids[rows[0]]), people.scene.stamp)


def _recognised_as(number: int, before: People, people: People) -> int:
    """The older id that a newcomer's track has been given since the frame before, or 0."""
    if number in people.ids or number not in before.ids:
        return 0
    newcomer = before[(before.ids == number) & (before.unseen_for == 0) & (before.tracked_for < _NEWCOMER_SECONDS)]
    was_seen = np.isin(people.ids, before.ids[before.unseen_for == 0])
    returned = people[(people.ids < number) & (people.unseen_for == 0) & ~was_seen]
    same = returned.ids[(boxes.overlaps(newcomer.boxes, returned.boxes) > _SAME_TRACK_OVERLAP).any(0)]
    return int(same[0]) if len(same) == 1 else 0


def _judge(target: _Target, people: People) -> Status:
    ids = people.ids.tolist()
    row = ids.index(target.id) if target.id in ids else None
    if row is None or people.unseen_for[row] > _LONGEST_PREDICTION:
        if target.followed_at is None:
            target.best_confidence = 1.0  # a doubtful return of an id that is awaited counts in full
        return Status(State.LOST, target.id)
    # Doubt from before they were chosen is about someone else, so only a fall since then counts.
    identity = float(people.identity_confidences[row])
    target.best_confidence = max(target.best_confidence, identity)
    confidence = identity / target.best_confidence
    target.is_doubted = confidence < (_SURE_FROM if target.is_doubted else _UNSURE_BELOW)
    if target.followed_at is None or not target.is_doubted:
        target.followed_at = people.scene.stamp
    if target.is_doubted:
        return Status(State.UNSURE, target.id, confidence)
    return Status(State.FOLLOWING, target.id, confidence, row)
