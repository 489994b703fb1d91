"""Starts and ends: who appeared or left, signalled, fell or got up."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.people import GESTURES, People

KINDS = ("appeared", "left", "gesture_started", "gesture_ended", "fell", "got_up")
_ABSENCE_SECONDS = 1.0  # a shorter one is no leaving


@dataclass(frozen=True)
class Event:
    kind: str
    id: int
    name: str
    position: np.ndarray
    gesture: str = ""


@dataclass
class _Known:
    name: str
    position: np.ndarray
    stamp: float
    gestures: frozenset[str] = frozenset()
    fallen: bool = False


class EventLog:
    def __init__(self) -> None:
        self._known: dict[int, _Known] = {}

    def update(self, people: People) -> list[Event]:
        """What has changed since the last call. Every gesture that starts also ends, at the latest on leaving."""
        stamp, changes = people.scene.stamp, []
        rows = zip(
            people.ids.tolist(), people.names.tolist(), people.gestures.tolist(), people.fallen.tolist(), strict=True
        )
        for (number, name, flags, fallen), position in zip(rows, people.positions, strict=True):
            if number not in self._known:
                self._known[number] = _Known(name, position, stamp)
                changes.append((number, "appeared", ""))
            known = self._known[number]
            gestures = frozenset(gesture for gesture, shown in zip(GESTURES, flags, strict=True) if shown)
            changes += [(number, "gesture_ended", gesture) for gesture in sorted(known.gestures - gestures)]
            changes += [(number, "gesture_started", gesture) for gesture in sorted(gestures - known.gestures)]
            if fallen != known.fallen:
                changes.append((number, "fell" if fallen else "got_up", ""))
            self._known[number] = _Known(name, position, stamp, gestures, fallen)
        gone = [number for number, known in self._known.items() if not 0 <= stamp - known.stamp <= _ABSENCE_SECONDS]
        for number in gone:
            changes += [(number, "gesture_ended", gesture) for gesture in sorted(self._known[number].gestures)]
            changes.append((number, "left", ""))
        events = [Event(kind, n, self._known[n].name, self._known[n].position, gesture) for n, kind, gesture in changes]
        for number in gone:
            del self._known[number]
        return events
