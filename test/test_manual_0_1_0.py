"""What the manual of release 0.1.0 shows still exists. ros/test_graph_release_0_1_0.py has topics and parameters."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest

from hpe_ros.cli.main import _parser, main
from hpe_ros.cli.options import flag_of
from hpe_ros.settings import Settings

ROOT = Path(__file__).parents[1]
IMPORTS = [
    ("hpe_ros.camera", "Camera.assumed"),
    ("hpe_ros.frame", "Frame"),
    ("hpe_ros.people", "People"),
    ("hpe_ros.pipeline", "Pipeline.step"),
    ("hpe_ros.pipeline", "Pipeline.prepare"),
    ("hpe_ros.settings", "Settings"),
    ("hpe_ros.ros.people_messages", "people_of"),
]
PIPELINE_FLAGS = (
    "--model --runtime --precision --threads --profile --min-score --max-people --coast-time --lifter --person-height"
)
SOURCE_FLAGS = (
    "--camera-info --rectified --camera-pose --depth --rate --rotation --topic --depth-topic --fixed-frame --base-frame"
)
TRAINING_FLAGS = "--size --side --crop --steps --batch --learning-rate --augment --validation --frames --seed --teacher"
COMMAND_WORDS = {
    "run": f"{PIPELINE_FLAGS} {SOURCE_FLAGS} --output --video --coco --bag --rig --ray",
    "eval": f"{PIPELINE_FLAGS} --images --result --first-frame --plots",
    "bench": f"{PIPELINE_FLAGS} --plots",
    "models": "download build",
    "train lifter": "--output",
    "train pose": f"{TRAINING_FLAGS} {SOURCE_FLAGS} --images --output",
}
LAUNCH_ARGUMENTS = {
    "pose.launch.py": "image camera_info depth source model runtime profile fixed_frame base_frame namespace "
    "params_file rviz use_sim_time",
    "multi_camera.launch.py": "rig",
}
FILES = [
    "config/fastdds_large_images.xml",
    "config/nav2.yaml",
    "examples/print_people.py",
    "examples/stop_for_crossing.py",
    "examples/go_where_pointed.py",
    "requirements/robot.txt",
]
# PyPI has no ROS `launch`, so mocks note what a launch file declares.
PRINT_LAUNCH_ARGUMENTS = """
import runpy, sys
from unittest.mock import MagicMock
for name in (
    "launch", "launch.actions", "launch.logging", "launch_ros", "launch_ros.actions",
    "launch_ros.parameter_descriptions", "ament_index_python", "ament_index_python.packages",
):
    sys.modules[name] = MagicMock()
runpy.run_path(sys.argv[1])["generate_launch_description"]()
print(*(call.args[0] for call in sys.modules["launch.actions"].DeclareLaunchArgument.call_args_list))
"""


@pytest.mark.parametrize(("module", "name"), IMPORTS)
def test_import_paths(module, name):
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part)
    assert callable(found)


def test_library_settings():
    values = {
        "model": "blazepose", "runtime": "openvino", "precision": "full", "threads": 1, "profile": "near",
        "min_score": 0.3, "max_people": 5, "coast_time": 1.0, "lifter": "", "person_height": 1.6,
    }  # fmt: skip
    settings = Settings(**values)
    assert {name: getattr(settings, name) for name in values} == values


@pytest.mark.parametrize("command", COMMAND_WORDS)
def test_commands_and_flags(command, capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main([*command.split(), "--help"])
    help_text = capsys.readouterr().out
    operand = [] if command in ("bench", "models") else ["input"]
    flags = {flag_of(name) for name in vars(_parser().parse_args(command.split() + operand))}
    for word in COMMAND_WORDS[command].split():
        assert word in (flags if word.startswith("--") else help_text)


@pytest.mark.parametrize("file", LAUNCH_ARGUMENTS)
def test_launch_arguments(file, tmp_path):
    command = [sys.executable, "-c", PRINT_LAUNCH_ARGUMENTS, ROOT / "launch" / file]
    declared = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert set(LAUNCH_ARGUMENTS[file].split()) <= set(declared)


def test_files():
    assert [name for name in FILES if not (ROOT / name).is_file()] == []
