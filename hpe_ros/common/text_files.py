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


class _Loader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """PyYAML would keep the last of a key's values, so a rig's camera without its dash would replace another."""
        mapping = super().construct_mapping(node, deep)
        for key, value in node.value:
            if isinstance(value, yaml.ScalarNode) and mapping[key.value] != value.value:
                raise yaml.MarkedYAMLError(
                    problem="its key comes again with another value", problem_mark=key.start_mark
                )
        return mapping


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
    text = re.sub(r"^\s*%YAML:1\.\d", "", text)
    # Text from a web page has no-break spaces. One inside a value, such as a file's name, stays.
    text = re.sub(r"(?m)(^|[:,-])[ \xa0]+", lambda spaces: spaces[0].replace("\xa0", " "), text)
    try:
        documents = [content for content in yaml.load_all(text, _Loader) if content]
    except yaml.MarkedYAMLError as error:
        index = error.problem_mark.line if error.problem_mark else 0
        line = "".join(text.splitlines()[index : index + 1])
        problem = "it has a tab, where YAML takes only spaces" if "\t" in line else error.problem
        raise HpeError(f"Line {index + 1}, {line[:40]!r}, is not valid YAML: {problem}.") from error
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
