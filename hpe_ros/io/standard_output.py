"""`--output -`: standard output holds the results, and nothing else."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import BinaryIO

_NAMES = ("-", "/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def is_standard_output(path: Path | None) -> bool:
    """Whether an output's name stands for standard output."""
    return str(path) in _NAMES


@contextmanager
def claim_standard_output() -> Iterator[BinaryIO]:
    """Standard output, unbuffered. Whatever else is printed meanwhile, by native code too, goes to standard error."""
    stream = sys.stdout
    stream.flush()
    with redirect_stdout(sys.stderr):
        try:
            number = stream.fileno()
        except io.UnsupportedOperation:  # a caller in this process collects it
            yield stream.buffer
            return
        with open(os.dup(number), "wb", buffering=0) as own:
            os.dup2(2, number)
            try:
                yield own
            finally:
                os.dup2(own.fileno(), number)
