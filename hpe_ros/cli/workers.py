"""Runs a function in processes of its own, which never outlive the command."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from hpe_ros.common.interrupts import Interrupted, stop_on_signals, uninterrupted
from hpe_ros.errors import HpeError

Task = TypeVar("Task")
Result = TypeVar("Result")

STOP_SECONDS = 5.0  # for workers to close their files; Docker kills everything after 10


def in_processes(
    function: Callable[[Task], Result], tasks: Iterable[Task], at_once: int
) -> Generator[tuple[Task, Result | Exception], None, None]:
    """Each task with its result or its error, as they finish. Each gets a fresh process, so a crash costs one task.

    Closing the iterator stops the workers.
    """
    waiting = deque(tasks)
    running: dict[Any, tuple[Task, Any]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                task = waiting.popleft()
                with uninterrupted():
                    answers, process = _start(function, task)
                    running[answers] = task, process
            ready: Any = wait(list(running))[0]
            task, process = running[ready]
            try:
                result = ready.recv()
            except EOFError:
                result = HpeError("Its process was killed or crashed.")
            process.join()
            ready.close()
            del running[ready]
            yield task, result
    finally:
        with uninterrupted():
            _stop([process for _, process in running.values()])


def _start(function: Callable, task: object) -> tuple[Any, Any]:
    context = multiprocessing.get_context("spawn")
    answers, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(function, task, sender))
    resource_tracker.ensure_running()  # which would undo the mask
    # The worker inherits the mask, so Ctrl-C waits for its handler, and gives no traceback from its imports.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
        sender.close()
    return answers, process


def _stop(processes: list[Any]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


def _work(function: Callable, task: object, sender: Connection) -> None:
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    with suppress(Interrupted, BrokenPipeError), stop_on_signals():
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])
        try:
            result = function(task)
        except Exception as error:
            result = error
        sender.send(result)


def _stop_with_parent() -> None:
    """A parent that is killed outright can't stop its workers."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
