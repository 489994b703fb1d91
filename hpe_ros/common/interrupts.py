"""Ctrl-C, SIGTERM and a closed terminal as one exception, which can be held back while a file is half written."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
# One request often arrives twice, from a parent and through the process group. A repeat after this long is meant.
_REPEAT_SECONDS = 3.0


class Interrupted(KeyboardInterrupt):
    """The process was asked to stop. `status` is the exit status that a shell gives for that signal."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.status = 128 + number


@dataclass
class _State:
    number: int = 0  # of the signal that has come
    since: float = 0.0
    holds: int = 0


_state = _State()


@contextmanager
def stop_on_signals() -> Iterator[None]:
    """For a program's entry point: the signals raise `Interrupted`, except one that is ignored, as under nohup."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    caught = [number for number in _SIGNALS if in_main_thread and signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, _on_signal) for number in caught}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        if _on_signal not in before.values():
            _state.number = 0


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Lets the block finish before `Interrupted` is raised. That also renews one that a library has swallowed."""
    _state.holds += 1
    try:
        yield
    finally:
        _state.holds -= 1
    if _state.number and not _state.holds:
        raise Interrupted(_state.number)


def _on_signal(number: int, _: object) -> None:
    if not _state.number:
        _state.number, _state.since = number, time.monotonic()
        if not _state.holds:
            raise Interrupted(number)
    elif time.monotonic() - _state.since > _REPEAT_SECONDS:
        raise Interrupted(number)
