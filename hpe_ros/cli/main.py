"""The `hpe` command. A subcommand imports what it needs only when it runs, so that the others start quickly."""

import argparse
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from hpe_ros import __version__
from hpe_ros.cli import evaluate, models, run, train
from hpe_ros.cli.bench import command as bench
from hpe_ros.cli.options import flag_of
from hpe_ros.errors import HpeError
from hpe_ros.settings import suggestion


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
        return options.work(options)
    except (HpeError, OSError) as error:
        print(f"hpe: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        print(f"hpe: this needs the Python package {error.name}. docs/install.md lists the extras.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("hpe: interrupted.", file=sys.stderr)
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="hpe", description="Tracked 3D people from an ordinary camera.")
    parser.add_argument("--version", action="version", version=f"hpe {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for subcommand in (run, evaluate, bench, models, train):
        subcommand.register(commands)
    return parser
