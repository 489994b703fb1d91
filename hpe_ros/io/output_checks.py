"""Refuses, before any work, an output that can't be written, or that would replace something else."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from hpe_ros.common.files import is_stream, writing
from hpe_ros.errors import HpeError
from hpe_ros.io.standard_output import is_standard_output


@dataclass(frozen=True)
class Kind:
    """A kind of output file."""

    name: str
    suffixes: tuple[str, ...]
    start: bytes = b""  # of its content, which identifies it under any name; without this, it needs a suffix
    foreign_start: bytes = b""  # of other files that have its suffix
    streams: bool = False  # whether it may go to standard output


RESULTS = Kind("the results", (".jsonl", ".ndjson"), b'{"frame"', streams=True)
JSON_LIST = Kind("a JSON list", (".json",), b"[", foreign_start=b"{", streams=True)  # labels are JSON objects
VIDEO = Kind("a video", (".mp4", ".avi", ".mkv", ".mov"))
PICTURE = Kind("a picture", (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp"))
PLOTS = Kind("the plots", (".png", ".svg", ".pdf"))
MODEL = Kind("an ONNX model", (".onnx",), b"\x08")
BAG = Kind("a bag", ())  # a new folder

_OTHER_SUFFIXES = (".webm", ".gif", ".yaml", ".yml", ".mcap", ".db3", ".bag", ".npz", ".pt", ".csv")
_TAKEN_SUFFIXES = {*VIDEO.suffixes, *PICTURE.suffixes, *PLOTS.suffixes, *MODEL.suffixes, *_OTHER_SUFFIXES}


def check_outputs(outputs: Iterable[tuple[Path | None, Kind]], inputs: Iterable[Path | str | None] = ()) -> None:
    """Raises an HpeError for the first output that is wrong. An input that is a folder stands for its files."""
    wanted = [(path, kind) for path, kind in outputs if path]
    places = set()
    for path, _ in wanted:
        place = "-" if is_standard_output(path) else os.path.realpath(path)
        if place in places and place != os.devnull:
            raise HpeError(f"{path} is named for two outputs.")
        places.add(place)
    read = _identities(inputs)
    for path, kind in wanted:
        if is_standard_output(path):
            if not kind.streams:
                raise HpeError(f"Standard output can't take {kind.name}. Name a file.")
            continue
        with writing(path):
            if path.is_file() and _identity(path) in read:
                raise HpeError(f"The output {path} is also an input, and would be overwritten. Choose another name.")
            if kind is BAG and os.path.lexists(path):
                raise HpeError(f"The bag {path} exists already, and is not overwritten.")
            _check_writable(path)
            if kind is not BAG:
                _check_kind(path, kind)


def names_a_file(path: Path) -> bool:
    """Whether it is no folder, and doesn't look as if it were meant to become one."""
    suffixes = {*_TAKEN_SUFFIXES, *RESULTS.suffixes, *JSON_LIST.suffixes}
    return is_standard_output(path) or (not path.is_dir() and (path.exists() or path.suffix.lower() in suffixes))


def _check_writable(path: Path) -> None:
    """By trying, since permissions don't tell of a full disk or a read-only mount."""
    if path.is_dir():
        raise HpeError(f"Can't write {path}: it is a folder that exists.")
    if is_stream(path):  # opening a pipe would wait for its reader
        if not os.access(path, os.W_OK):
            raise HpeError(f"Can't write {path}: it is missing, or not yours to write.")
    elif path.exists():
        os.close(os.open(path, os.O_WRONLY))
    else:
        folder = Path(os.path.realpath(path)).parent
        if not folder.is_dir():
            raise HpeError(f"Can't write {path}: the folder {folder} does not exist.")
        check_folder(folder)


def check_folder(folder: Path) -> None:
    """Raises the OSError that making a file in it would."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        probe.write(b"\0")


def _check_kind(path: Path, kind: Kind) -> None:
    suffix = path.suffix.lower()
    is_own = suffix in kind.suffixes
    if not is_own and (not kind.start or suffix in _TAKEN_SUFFIXES):
        raise HpeError(f"The name of {kind.name} must end in {' or '.join(kind.suffixes)}, unlike {path}.")
    if not kind.start or is_stream(path) or not path.exists():
        return
    with path.open("rb") as file:
        content = file.read(64).lstrip()
    if is_own:
        is_foreign = bool(kind.foreign_start) and content.startswith(kind.foreign_start)
    else:
        is_foreign = bool(content) and not content.startswith(kind.start)
    if is_foreign:
        raise HpeError(f"{path} holds something other than {kind.name}. Choose another name, or delete it first.")


def _identities(inputs: Iterable[Path | str | None]) -> set[tuple[int, int]]:
    paths = [Path(name).expanduser() for name in inputs if name]
    files = [file for path in paths for file in (path.iterdir() if path.is_dir() else [path])]
    return {_identity(file) for file in files if file.exists()}


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino
