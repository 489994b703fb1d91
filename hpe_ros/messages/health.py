"""What is wrong with a node, and how it is doing."""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from hpe_ros.errors import HpeError

OK, WARN, ERROR = range(3)
_WINDOW_SECONDS = 2.0  # that the figures average over
_QUIET_SECONDS = 5.0  # between log lines on one subject


class Fault(HpeError):
    """Why a frame gave no result."""

    def __init__(self, subject: str, message: str, level: int = ERROR) -> None:
        super().__init__(message)
        self.subject, self.level = subject, level


class _Problem(NamedTuple):
    level: int
    message: str
    until: float  # monotonic seconds


class Health:
    """A node's problems, each under a subject, and its counts and timings. Safe to use from any thread."""

    def __init__(self, log: Callable[[int, str], None] = lambda level, message: None) -> None:
        self.counts: Counter[str] = Counter()
        self.facts: dict[str, str] = {}
        self.last_result = -float("inf")
        self._log = log
        self._lock = threading.Lock()
        self._problems: dict[str, _Problem] = {}
        self._logged: dict[str, tuple[str, float]] = {}  # the message, until it has passed, and when
        self._last_note = ""
        self._results: deque[tuple[float, ...]] = deque(maxlen=1000)

    def problem(
        self, subject: str, level: int, message: str, seconds: float = float("inf"), logged: bool = True
    ) -> None:
        """Sets a subject's problem. It stands until it is cleared, or for `seconds`."""
        now = time.monotonic()
        with self._lock:
            self._problems[subject] = _Problem(level, message, now + seconds)
            said, when = self._logged.get(subject, ("", -_QUIET_SECONDS))
            if logged and message != said and now - when >= _QUIET_SECONDS:
                self._logged[subject] = message, now
                self._log(level, message)

    def note(self, message: str) -> None:
        """Logs something that is no problem, unless it was the last such thing."""
        if message != self._last_note:
            self._last_note = message
            self._log(OK, message)

    def clear(self, *subjects: str) -> None:
        """Ends these subjects' problems, and logs that they have passed. If one comes back, it is logged again."""
        with self._lock:
            for subject in subjects:
                self._end(subject, has_passed=True)

    def forget(self, *subjects: str) -> None:
        """Ends these subjects' problems without a word, when nothing watches them any more."""
        with self._lock:
            for subject in subjects:
                self._end(subject, has_passed=False)

    def _end(self, subject: str, has_passed: bool) -> None:
        if self._problems.pop(subject, None) and subject in self._logged:
            said, when = self._logged[subject]
            self._logged[subject] = "", when
            if said and has_passed:
                self._log(OK, f"Passed: {said.partition('. ')[0].rstrip('.')}.")

    def soften(self, *subjects: str) -> None:
        """Turns errors that have passed into warnings, which run out by themselves."""
        with self._lock:
            for subject in self._problems.keys() & subjects:
                self._problems[subject] = self._problems[subject]._replace(level=WARN)

    def result(self, delivery: float, processing: float, latency: float) -> None:
        """Seconds: from the stamp to the message's arrival, in the pipeline, and from the stamp to publishing."""
        with self._lock:
            self.counts["processed"] += 1
            self.last_result = time.monotonic()
            self._results.append((self.last_result, delivery, processing, latency))

    def summary(self) -> tuple[int, str, dict[str, str]]:
        """The worst level, every problem from the worst down, and the figures."""
        now = time.monotonic()
        with self._lock:
            # A problem also runs out when no frame comes to show it, so only a later result says that it has passed.
            for subject in [subject for subject, p in self._problems.items() if p.until <= self.last_result]:
                self._end(subject, has_passed=True)
            problems = sorted((p for p in self._problems.values() if p.until > now), key=lambda p: -p.level)
            recent = [result for result in self._results if result[0] > now - _WINDOW_SECONDS]
        values = {"rate (Hz)": f"{len(recent) / _WINDOW_SECONDS:.1f}"}
        for column, name in enumerate(("delivery (ms)", "processing (ms)", "latency (ms)"), 1):
            values[name] = f"{1000 * sum(result[column] for result in recent) / len(recent):.2f}" if recent else ""
        values |= {name: str(self.counts[name]) for name in ("received", "processed", "dropped", "malformed", "failed")}
        message = " | ".join(problem.message for problem in problems) or "Running"
        level = problems[0].level if problems else OK
        return level, message, values | self.facts
