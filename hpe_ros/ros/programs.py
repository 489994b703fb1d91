"""Starts this package's nodes as child processes, where there may be no `ros2 run`."""

import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_prefix


def start_node(
    program: str,
    namespace: str,
    parameters: Mapping[str, object],
    remaps: Iterable[str] = (),
    arguments: Iterable[str] = (),
    **options: Any,
) -> subprocess.Popen:
    """Starts an installed program. `arguments` come before ROS's own, and `options` go to Popen."""
    path = Path(get_package_prefix("hpe_ros")) / "lib/hpe_ros" / program
    command = [sys.executable, str(path), *arguments, "--ros-args"]
    if namespace:
        command += ["-r", f"__ns:={namespace}"]
    for rule in remaps:
        command += ["-r", rule]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={value}"]
    return subprocess.Popen(command, **options)
