"""Who may be locked on to: someone who holds a signal, or the nearest of those who are established."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common.geometry import length, level_part
from hpe_ros.people import GESTURES, People

_CALLS = [GESTURES.index(name) for name in ("left_hand_raised", "right_hand_raised", "waving")]
_STOP = GESTURES.index("stop")
_ESTABLISHED_SECONDS = 1.0  # of being seen; longer passes over more false people, and starts later
_ESTABLISHED_SCORE = 0.5
_LONGEST_BREAK = 0.6  # seconds; a hold that is interrupted for longer starts again
_LONGEST_CREDIT = 0.25  # seconds that one sighting counts for, so that a few glimpses make no hold


@dataclass
class _Hold:
    sighted_at: float
    seconds: float = 0.0


class HoldTimer:
    """For how long each person has been seen to meet a condition. Time spent as a prediction doesn't count."""

    def __init__(self) -> None:
        self._holds: dict[int, _Hold] = {}

    def update(self, people: People, meets: np.ndarray) -> dict[int, float]:
        """The seconds held, by row, of those who meet the condition (N,) now."""
        stamp, seconds, holds = people.scene.stamp, {}, {}
        for row in np.flatnonzero(meets).tolist():
            number, sighted_at = int(people.ids[row]), stamp - float(people.unseen_for[row])
            hold = self._holds.get(number)
            if hold is None or sighted_at - hold.sighted_at > _LONGEST_BREAK:
                hold = _Hold(sighted_at)
            elif sighted_at > hold.sighted_at:
                hold = _Hold(sighted_at, hold.seconds + min(sighted_at - hold.sighted_at, _LONGEST_CREDIT))
            holds[number], seconds[row] = hold, hold.seconds
        interrupted = {number: hold for number, hold in self._holds.items() if stamp - hold.sighted_at < _LONGEST_BREAK}
        self._holds = interrupted | holds
        return seconds

    def __contains__(self, number: int) -> bool:
        return number in self._holds


class Callers:
    """Finds those who call the robot: near, facing it, and with a hand raised or waving for a while."""

    def __init__(self) -> None:
        self._timer = HoldTimer()
        self._spent: set[int] = set()

    def update(self, people: People, hold_seconds: float, reach: float) -> list[int]:
        """The rows of those whose call is complete in this frame, nearest first. A call counts once, however long."""
        calling = people.gestures[:, _CALLS].sum(1) > 0
        if calling.any():
            calling &= people.attentive & ~people.gestures[:, _STOP] & (_distances(people) <= reach)
        held = self._timer.update(people, calling)
        self._spent = {number for number in self._spent if number in self._timer}
        rows = [row for row, seconds in held.items() if seconds >= hold_seconds and people.ids[row] not in self._spent]
        self._spent.update(people.ids[rows].tolist())
        return _nearest_first(people, rows)


class Established:
    """Finds those who have been seen clearly for long enough to be real."""

    def __init__(self) -> None:
        self._timer = HoldTimer()

    def update(self, people: People) -> list[int]:
        """Their rows, nearest first."""
        held = self._timer.update(people, people.scores >= _ESTABLISHED_SCORE)
        return _nearest_first(people, [row for row, seconds in held.items() if seconds >= _ESTABLISHED_SECONDS])


def _distances(people: People) -> np.ndarray:
    """(N,) from the robot, along the floor."""
    return length(level_part(people.positions - people.scene.robot, people.scene.up))


def _nearest_first(people: People, rows: list[int]) -> list[int]:
    return sorted(rows, key=_distances(people).__getitem__) if len(rows) > 1 else rows
