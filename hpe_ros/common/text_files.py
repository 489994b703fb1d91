"""Reads the text files that users write."""

import json
import math
import re
from collections.abc import Iterator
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
    """A YAML file's keys and values, as `parse_yaml` gives them."""
    text = read_text(path)
    try:
        return parse_yaml(text)
    except HpeError as error:
        raise HpeError(f"{path}: {error}") from error


def parse_yaml(text: str) -> dict[str, Any]:
    """Every scalar stays a string: YAML 1.1 would misread 1e-05, and knows no OpenCV tags."""
    try:
        documents = [
            content for content in yaml.load_all(re.sub(r"^\s*%YAML:1\.\d", "", text), yaml.BaseLoader) if content
        ]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        has_tab = "\t" in "".join(text.split("\n")[line : line + 1])
        problem = "it has a tab, where YAML takes only spaces" if has_tab else error.problem
        raise HpeError(f"Line {line + 1} is not valid YAML: {problem}.") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise HpeError("It is not valid YAML, and may not be text at all.") from error
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise HpeError("It must hold one set of YAML keys and values.")
    return documents[0]


def json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, and the number of its line. Blank lines are passed over."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_TEXT_BYTES), ""), 1):
                if len(line) >= MAX_TEXT_BYTES:
                    raise ValueError(f"it is longer than the limit of {MAX_TEXT_BYTES >> 20} MiB")
                if line.strip():
                    entry = json.loads(line.strip().removesuffix(","))
                    if not isinstance(entry, dict):
                        raise ValueError("it is no JSON object")
                    yield number, entry
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise HpeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise HpeError(f"{path}, line {number}: each line must be one frame as JSON, but {error}.") from error


def finite_number(text: Any) -> float:
    """From a number, or from one that was saved as text."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    shown = repr(text[:40]) if isinstance(text, str) else "an entry"
    raise HpeError(f"{shown} is not a finite number.")
