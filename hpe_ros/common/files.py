"""Reading and writing files safely."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hpe_ros.errors import HpeError


def cache_folder() -> Path:
    """Where models and engines are kept: $HPE_CACHE, or hpe_ros in the user's cache."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HPE_CACHE") or user_cache / "hpe_ros").expanduser()


def read_json(path: Path) -> Any:
    """A JSON file's content, or an HpeError that names the file."""
    try:
        return json.loads(path.read_bytes())
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise HpeError(f"{path} is not valid JSON: {error}") from error


def is_stream(path: Path) -> bool:
    """Whether it is a pipe, a device or an open descriptor, which can be written to but not replaced."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    """Turns an OSError into an HpeError that names the file, which a full disk's doesn't."""
    try:
        yield
    except BrokenPipeError:
        raise  # the reader has had enough, as `head` does
    except OSError as error:
        raise HpeError(f"Can't write {path}: {error.strerror or error}.") from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block succeeds, so that no reader sees half a file."""
    if is_stream(path):
        yield path
        return
    target = path.resolve()  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        scratch.replace(target)
