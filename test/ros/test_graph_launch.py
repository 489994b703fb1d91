"""The launch files, against a stand-in for launch. Two tests start what they describe."""

import re
from pathlib import Path

import cv2
import pytest
import yaml
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python

from hpe_ros.errors import HpeError
from hpe_ros.messages.node_settings import NODE_GROUPS
from hpe_ros.msg import PersonArray
from hpe_ros.ros import large_images
from hpe_ros.ros.launch_plans import PER_CAMERA
from hpe_ros.settings import Settings, declarations
from support.bags import write_bag
from support.graph import SMALL_CAMERA, until
from support.launch_stand_in import declare, group, include, launch, push_namespace

ROOT = Path(__file__).parents[2]
POSE, RIG, INCLUDE = "pose.launch.py", "multi_camera.launch.py", "include.launch.py"
DEFAULTS = {name: default for group in (Settings, *NODE_GROUPS) for name, default, _ in declarations(group)}
# As Nav2's and TurtleBot's files declare them.
NEIGHBOURS = {"namespace": "", "params_file": "nav2.yaml", "model": "waffle", "autostart": "False", "rviz": "true"}


@pytest.fixture
def rig(tmp_path):
    file = tmp_path / "rig.yaml"
    file.write_text("cameras: [{name: front, source: sample}, {name: rear, topic: /rear/image}, {name: mast}]")
    return str(file)


def start(graph, node, folder):
    """With the command line that launch_ros makes."""
    file = folder / f"{len(list(folder.iterdir()))}.yaml"
    file.write_text(yaml.dump({"/**": {"ros__parameters": node.parameters}}))
    words = [word for path in (*node.files[:1], file, *node.files[1:]) for word in ("--params-file", str(path))]
    words += [word for rule in node.remappings.items() for word in ("-r", ":=".join(rule))]
    return graph.start(node.executable, *node.arguments, "--ros-args", *words, namespace=node.namespace)


def test_with_no_arguments_one_node_keeps_all_its_defaults(caplog):
    [node] = launch(include(POSE)).nodes
    assert (node.executable, node.namespace, node.parameters, node.remappings) == ("pose_node", "/hpe", {}, {})
    assert not (node.respawn or node.ends_launch or caplog.text)


def test_topics_and_a_calibration_file():
    node = launch(include(POSE), image="/a/image", depth="/a/depth", camera_info="/b/info").only("pose_node")
    assert node.remappings == {"image": "/a/image", "depth": "/a/depth", "camera_info": "/b/info"}
    played = launch(include(POSE), source="0", camera_info="lens.YAML", namespace="/a/b/")
    assert played.only("pose_node").remappings == {"image": "camera/image_raw"}
    assert played.only("pose_node").parameters == {"calibration_file": "lens.YAML"}
    assert played.only("camera_node").parameters == {"source": "0", "calibration_file": "lens.YAML"}
    assert [(node.namespace, node.ends_launch) for node in played.nodes] == [("/a/b", True), ("/a/b/camera", True)]


@pytest.mark.parametrize("prefix", ["", "hpe_"])
def test_every_setting_is_an_argument_and_reaches_a_node_in_its_own_type(prefix, rig, caplog):
    values = {name: default if default != "" else "7" for name, default in DEFAULTS.items()} | {"rig": rig}
    for file, left_out in ((POSE, ["rig"]), (RIG, PER_CAMERA)):
        given = {name: value for name, value in values.items() if name not in left_out}
        result = launch(include(INCLUDE if prefix else file), **{prefix + k: str(v) for k, v in given.items()})
        reached = {(name, value, type(value)) for node in result.nodes for name, value in node.parameters.items()}
        assert reached >= {(name, value, type(value)) for name, value in given.items()}
        assert all(result.declared[prefix + name] for name in given)
    assert not caplog.text


def test_quotes_give_an_empty_text():
    assert launch(include(POSE), base_frame="''").only("pose_node").parameters == {"base_frame": ""}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("min_score", "high", "min_score must be a number, not 'high'"),
        ("min_score", "7", "min_score must be from"),
        ("max_rate", "nan", "max_rate must be from"),
        ("threads", "1.5", "threads must be a whole number"),
        ("ros4hri", "maybe", "ros4hri must be true or false"),
        ("respawn", "always", "respawn must be true or false"),
        ("params_file", "lost.yaml", "lost.yaml does not exist"),
    ],
)
def test_a_bad_value_is_refused_before_anything_starts(name, text, cause):
    with pytest.raises(HpeError, match=cause):
        launch(include(POSE), **{name: text})


def test_an_argument_without_effect_is_a_warning_and_never_an_error(rig, caplog):
    assert launch(include(POSE), use_namespace="true", min_scor="0.2", loop="false").nodes
    assert launch(include(INCLUDE), hpe_modle="blazepose", map="lab.yaml").nodes
    assert not any("ignore_mask" in node.parameters for node in launch(include(RIG), rig=rig, ignore_mask="a").nodes)
    for text in ("use_namespace", "Did you mean min_score?", "loop is ignored", "mean hpe_model?", "the rig file"):
        assert text in caplog.text
    assert "map" not in caplog.text


def test_respawn_spares_a_file_that_is_played_once():
    result = launch(include(POSE), source="sample", respawn="true")
    assert [(node.respawn, node.ends_launch) for node in result.nodes] == [(True, False)] * 2
    camera = launch(include(POSE), source="sample", respawn="true", loop="false").only("camera_node")
    assert (camera.respawn, camera.ends_launch) == (False, True)


def test_rviz_looks_from_the_frame_that_the_node_is_told_to_publish(rig):
    result = launch(include(POSE), source="sample", rviz="true", use_sim_time="true")
    rviz = result.only("rviz2")
    assert rviz.arguments[2:] == ["-f", result.only("pose_node").parameters["view_frame"]] == ["-f", "hpe_view"]
    assert Path(rviz.arguments[1]).is_file()
    assert all(node.parameters["use_sim_time"] for node in result.nodes)
    assert launch(include(RIG), rig=rig, rviz="true", fixed_frame="map").only("rviz2").arguments[2:] == ["-f", "map"]


@pytest.mark.parametrize("first", [True, False])
def test_the_file_for_including_neither_takes_nor_leaks(first, caplog):
    theirs = [declare(name, default_value=value) for name, value in NEIGHBOURS.items()]
    ours = [include(INCLUDE, hpe_source="0", hpe_model="blazepose")]
    result = launch(*(ours + theirs if first else theirs + ours), use_namespace="true")
    assert [(node.namespace, node.files, node.parameters, node.ends_launch) for node in result.nodes] == [
        ("/hpe", [], {"model": "blazepose"}, False),
        ("/hpe/camera", [], {"source": "0"}, False),
    ]
    own = {"use_namespace": "true", "hpe_source": "0", "hpe_model": "blazepose"}
    assert result.launch_configurations == NEIGHBOURS | own
    assert not caplog.text


def test_the_command_lines_files_leak_no_defaults_either():
    assert launch(include(POSE)).launch_configurations == {}


def test_a_fleet(rig):
    result = launch(
        group([push_namespace("one"), include(INCLUDE, hpe_rig=rig, hpe_ros4hri="true")]),
        group([push_namespace("two"), include(INCLUDE)]),
    )
    assert [(node.executable, node.namespace, "ros4hri" in node.parameters) for node in result.nodes] == [
        ("fusion_node", "/one/hpe", True),
        ("shared_pose_node", "/one/hpe", False),
        ("camera_node", "/one/hpe/front/camera", False),
        ("pose_node", "/two/hpe", False),
    ]


def test_a_rig_must_be_named():
    with pytest.raises(HpeError, match="rig:="):
        launch(include(RIG))


def test_the_manual_names_only_arguments_that_exist():
    declared = launch(include(INCLUDE)).declared
    manual = "".join(page.read_text() for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]).replace("\\\n", "")
    lines = re.findall(r"ros2 launch hpe_ros .*", manual)
    named = {"hpe_" + name for line in lines for name in re.findall(r"(\w+):=", line)}
    assert named | set(re.findall(r'<arg name="(\w+)"', manual)) <= declared.keys()


@pytest.mark.parametrize(("kilted", "variable"), [(False, "FASTRTPS"), (True, "FASTDDS")])
def test_only_the_camera_gets_the_dds_profile_and_a_users_own_wins(kilted, variable, monkeypatch):
    monkeypatch.setattr(large_images, "is_kilted_or_later", lambda: kilted)
    pose, camera = launch(include(POSE), source="sample").nodes
    assert not pose.environment
    assert list(camera.environment) == [f"{variable}_DEFAULT_PROFILES_FILE"]
    assert Path(*camera.environment.values()).is_file()
    monkeypatch.setenv("FASTDDS_DEFAULT_PROFILES_FILE", "mine.xml")
    assert not launch(include(POSE), source="sample").only("camera_node").environment


def test_the_node_takes_the_arguments_over_a_file_that_it_shares_with_nav2(graph, tmp_path):
    file = tmp_path / "robot.yaml"
    shared = {"robot_base_frame": "base_link", "use_astar": True, "min_scor": 0.1, "min_score": 0.9, "max_people": 3}
    file.write_text(yaml.dump({"/**": {"ros__parameters": shared}, "/hpe/pose": {"ros__parameters": {"max_rate": 9}}}))
    typed = {"min_score": "0.2", "max_rate": "5", "autostart": "false", "params_file": str(file)}
    process = start(graph, launch(include(POSE), **typed).only("pose_node"), tmp_path)
    request = GetParameters.Request(names=["min_score", "max_people", "max_rate"])
    values = until(lambda: graph.call(GetParameters, "/hpe/pose/get_parameters", request).values)
    assert [parameter_value_to_python(value) for value in values] == [0.2, 3, 5]
    output = graph.interrupt(process)
    assert all(text in output for text in ("robot_base_frame", "use_astar", "Did you mean min_score?"))


def test_a_rig_camera_plays_one_topic_of_a_bag_in_a_robots_namespace(graph, tmp_path, sample_images):
    pictures = [cv2.resize(image, (320, 180)) for image in sample_images[40:46]]
    stamps = [10**18 + index * 10**8 for index in range(len(pictures))]
    write_bag(tmp_path / "bag", pictures, stamps, SMALL_CAMERA, topics=("/left/image_raw", "/right/image_raw"))
    (tmp_path / "pose.txt").write_text("0 0 1.2 -0.5 0.5 -0.5 0.5")
    rig = tmp_path / "rig.yaml"
    rig.write_text("cameras: [{name: front, source: bag, topic: /right/image_raw, camera_pose: pose.txt}]")
    own, fused = (graph.listen(PersonArray, f"/one/hpe/{topic}") for topic in ("front/people", "people"))
    ours = include(INCLUDE, hpe_rig=str(rig), hpe_model="blazepose", hpe_threads="1", hpe_profile="near")
    for node in launch(group([push_namespace("one"), ours])).nodes:
        start(graph, node, tmp_path)
    until(lambda: own and fused, 120)
    assert own[-1].camera_frame == "front_optical_frame"
