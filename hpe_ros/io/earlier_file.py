"""Keeps the file that an output replaces, until the new one has been written without a failure."""

import itertools
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from hpe_ros.common.files import is_stream


class EarlierFile:
    """The new file grows under its own name, where others can follow it, so it is the earlier one that moves."""

    def __init__(self, path: Path) -> None:
        self._path = Path(os.path.realpath(path))
        self._aside: Path | None = None
        if is_stream(path) or not path.is_file():
            return
        with suppress(OSError):  # a file that is mounted into a container can't move, and is written in place
            self._aside = self._path.rename(next(self._free_names("earlier")))
            self._path.touch()
            shutil.copymode(self._aside, self._path)

    def discard(self) -> None:
        """Once the new file is whole."""
        if self._aside:
            self._aside.unlink(missing_ok=True)

    def restore(self) -> str:
        """After a failure. Returns a sentence that says where things are, or nothing if there was no earlier file."""
        if not self._aside:
            return ""
        try:
            rest = ""
            if self._path.exists() and self._path.stat().st_size:
                rest = f", and the new one so far is {self._path.rename(next(self._free_names('partial')))}"
            self._aside.replace(self._path)
        except OSError:
            return f"The earlier file is kept as {self._aside}."
        return f"The earlier file is kept{rest}."

    def _free_names(self, word: str) -> Iterator[Path]:
        names = (self._path.with_suffix(f".{word}{number or ''}{self._path.suffix}") for number in itertools.count())
        return (name for name in names if not os.path.lexists(name))
