"""Reads the small text files that users write."""

import re
from pathlib import Path
from typing import Any

import yaml

from hpe_ros.common.limits import MAX_TEXT_BYTES
from hpe_ros.errors import HpeError


def read_text(path: Path) -> str:
    """UTF-8 text of a bounded size, without a byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise HpeError(f"{path} is larger than the limit of {MAX_TEXT_BYTES >> 20} MiB for this kind of file.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise HpeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def read_yaml(path: Path) -> dict[str, Any]:
    """Every scalar stays a string: YAML 1.1 would misread 1e-05, and knows no OpenCV tags."""
    try:
        content = yaml.load(re.sub(r"^\s*%YAML:1\.\d", "", read_text(path)), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise HpeError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise HpeError(f"{path} must hold YAML keys and values.")
    return content
