"""config/params.yaml, as installed, through ROS's own parser."""

from pathlib import Path

import pytest
from ament_index_python.packages import get_package_share_directory
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from hpe_ros.messages.node_settings import NODE_GROUPS
from hpe_ros.ros.camera_node import CameraNode
from hpe_ros.ros.fusion_node import FusionNode
from hpe_ros.ros.pose_node import PoseNode
from hpe_ros.settings import Settings, declarations
from support.graph import until

FILE = Path(get_package_share_directory("hpe_ros")) / "config/params.yaml"
DEFAULTS = {name: default for group in (Settings, *NODE_GROUPS) for name, default, _ in declarations(group)}


@pytest.mark.parametrize("kind", [PoseNode, FusionNode, CameraNode])
def test_each_node_reads_its_defaults_from_the_file(graph, kind, capfd):
    node = kind(context=graph.context, namespace="/hpe/front", cli_args=["--ros-args", "--params-file", str(FILE)])
    given = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    held = {name: node.get_parameter(name).value for name in DEFAULTS if node.has_parameter(name)}
    node.destroy_node()
    assert given == DEFAULTS
    assert held and held.items() <= DEFAULTS.items()
    assert "ignored" not in capfd.readouterr().err


def test_the_file_leaves_a_rig_its_own_files(graph, tmp_path):
    """With the command lines of multi_camera.launch.py, which puts its arguments in a second file."""
    rig, pose, arguments = tmp_path / "rig.yaml", tmp_path / "pose.txt", tmp_path / "arguments.yaml"
    rig.write_text("cameras: [{name: front, topic: /image, camera_pose: pose.txt}]")
    arguments.write_text(f"/**: {{ros__parameters: {{rig: '{rig}', autostart: false}}}}")
    files = ["--ros-args", "--params-file", str(FILE), "--params-file", str(arguments)]
    graph.start("shared_pose_node", str(rig), *files, namespace="")
    graph.start("fusion_node", *files)

    def read(node, *names):
        reply = graph.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=names))
        return [parameter_value_to_python(value) for value in reply.values]

    assert until(lambda: read("/hpe/front/pose", "camera_pose", "model")) == [str(pose), Settings.model]
    assert until(lambda: read("/hpe/fusion", "rig", "coast_time")) == [str(rig), Settings.coast_time]
