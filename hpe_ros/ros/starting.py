"""The first thing that a node's process runs."""

import importlib
import os
import signal


def start(program: str) -> int:
    """Imports take a second, and Ctrl-C must be clean during that second too."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os._exit(0))
    return importlib.import_module(f"hpe_ros.ros.{program}").main()
