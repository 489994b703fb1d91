"""The `hpe` command. A subcommand imports what it needs only when it runs, so that the others start quickly."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

from hpe_ros import __version__
from hpe_ros.cli import evaluate, models, run, train
from hpe_ros.cli.bench import command as bench
from hpe_ros.cli.options import HelpFormatter, flag_of
from hpe_ros.common.interrupts import Interrupted, stop_on_signals
from hpe_ros.errors import HpeError
from hpe_ros.settings import suggestion

_DESCRIPTION = """Tracked 3D people from an ordinary camera.

examples:
  hpe run sample --video scene.mp4
  hpe run photo.jpg
  hpe run --help"""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message}\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs `hpe` with these arguments, or the process's own, and returns the exit status."""
    # FFmpeg and OpenCV would print their own account of a bad file before ours.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    options, unknown = _parser().parse_known_args(arguments)
    if unknown:
        flags = [flag_of(name) for name in vars(options) if name != "work"]
        print(f"hpe: unknown argument {unknown[0]}.{suggestion(unknown[0].partition('=')[0], flags)}", file=sys.stderr)
        return 2
    try:
        with stop_on_signals():
            status = options.work(options)
            sys.stdout.flush()  # a failure at exit would be a traceback
            return status
    except BrokenPipeError:
        return _fail("", 128 + signal.SIGPIPE)
    except (HpeError, OSError) as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        return _fail(f"this needs the Python package {error.name}. docs/install.md lists the extras.")
    except KeyboardInterrupt as interrupt:
        status = interrupt.status if isinstance(interrupt, Interrupted) else 128 + signal.SIGINT
        return _fail("" if status == 128 + signal.SIGPIPE else "interrupted.", status)


def _fail(message: str, status: int = 1) -> int:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again at exit, and complain
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if message:
        with suppress(OSError):
            print(f"hpe: {message}", file=sys.stderr)
    return status


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hpe", description=_DESCRIPTION, formatter_class=HelpFormatter)
    parser.add_argument("--version", action="version", version=f"hpe {__version__}")
    commands = parser.add_subparsers(title="commands", required=True, metavar="COMMAND")
    for subcommand in (run, evaluate, bench, models, train):
        subcommand.register(commands)
    return parser
