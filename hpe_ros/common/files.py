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


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block succeeds, so that no reader sees half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / path.name
        yield scratch
        scratch.replace(path)
