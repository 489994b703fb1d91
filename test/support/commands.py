"""The `hpe` command as a process of its own, for tests of signals and standard streams."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

HPE = [sys.executable, "-m", "hpe_ros"]


@contextmanager
def started(command, **options):
    """In a session of its own, all of which is ended afterwards."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    # A shell's background job ignores SIGINT, nohup ignores SIGHUP, and their children would too.
    defaults = ["env", "--default-signal=INT,HUP"]
    with subprocess.Popen([*defaults, *map(str, command)], start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def line_count(pattern):
    return sum(path.read_bytes().count(b"\n") for path in Path().glob(pattern))


def living_members(process):
    """The processes in its session."""
    members = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, session = path.read_text().rpartition(")")[2].split()[:4]
            if int(session) == process.pid and state != "Z":
                members.append(int(path.parent.name))
    return members
