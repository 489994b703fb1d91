"""What each result of a batch was made from, so that a second run skips it only if nothing has changed."""

import hashlib
import json
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import hpe_ros
from hpe_ros.common.files import atomic, writing
from hpe_ros.io.excerpt import Excerpt
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.settings import Settings

PATH_SETTINGS = ("model", "lifter", "ignore_mask", "camera_info", "camera_pose", "depth")
_FOLDER = ".hpe"  # beside the results


def make_receipt(source: Path, settings: Settings, source_settings: SourceSettings, excerpt: Excerpt) -> str:
    """The source's path and a hash of all that the result depends on, as JSON."""
    values = asdict(replace(settings, threads=0)) | asdict(source_settings) | asdict(excerpt)
    named = [Path(values[name]) for name in PATH_SETTINGS if values[name]]
    state = [_state(path) for path in (source, *named)]
    return json.dumps([str(source), digest(repr((state, values, hpe_ros.__version__, _code_digest())))])


def blank_receipt(source: Path) -> str:
    """One that claims a result for its source, and matches no settings."""
    return json.dumps([str(source), ""])


def store_receipt(output: Path, receipt: str) -> None:
    """Replaces the one before."""
    path = output.parent / _FOLDER / output.name
    with writing(path), atomic(path) as scratch:
        scratch.write_text(receipt)


def stored_receipt(output: Path) -> str:
    """Empty if there is none."""
    path = output.parent / _FOLDER / output.name
    return path.read_text(errors="replace") if path.is_file() else ""


def is_result_of(output: Path, source: Path) -> bool:
    """Whether it was made from that source, with any settings."""
    return stored_receipt(output).startswith(f"[{json.dumps(str(source))},")


def digest(text: str) -> str:
    """SHA-256, in hexadecimal."""
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _state(path: Path) -> list[tuple[str, int, int]]:
    """The size and time of a file, or of a folder's files. Results that are written into a folder don't count."""
    try:
        files = [file for file in sorted(path.iterdir()) if file.suffix != ".jsonl"] if path.is_dir() else [path]
        return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files if file.is_file()]
    except OSError:  # its job will say why
        return []


@cache
def _code_digest() -> str:
    """A checkout's code and shipped lifter change under one version number."""
    files = sorted(file for file in Path(hpe_ros.__file__).parent.rglob("*") if file.suffix in (".py", ".onnx"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()
