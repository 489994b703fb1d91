import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import Pose, quaternions
from hpe_ros.errors import HpeError
from hpe_ros.messages.health import OK, WARN, Fault, Health
from hpe_ros.messages.mount import Mount
from hpe_ros.messages.node_settings import InputSettings
from hpe_ros.messages.optical_frame import read_camera_pose
from hpe_ros.messages.transform_tree import TransformTree
from support.bags import transform
from support.simulation import OPTICAL, mount

HERE = Pose.identity()
TURN = Pose(OPTICAL, np.zeros(3))
ROBOT = [("odom", "base_footprint", HERE)]
# Tilts at the heights where a link can be told from an optical frame by its pose alone.
LINKS = [(tilt, 1.2) for tilt in range(-75, 76, 15)] + [(tilt, 2.6) for tilt in range(0, 91, 15)]
OPTICAL_FRAMES = [
    *((pitch, roll, 1.2) for pitch in (-10, 0, 20, 60, 90) for roll in (0, 90, 180, 270)),
    *((pitch, roll, 3.0) for pitch in (10, 45, 90) for roll in (0, 90, 180, 270)),
    (-45, 0, 0.2),
    (0, 0, 3.0),
]


def link(tilt, height=1.2, roll=0):
    return Pose(Rotation.from_euler("ZYX", (20, tilt, roll), degrees=True).as_matrix(), np.array([0, 0, height]))


def optical(pitch, roll, height):
    return mount(height=height, pitch=pitch) @ Pose(
        Rotation.from_euler("z", roll, degrees=True).as_matrix(), np.zeros(3)
    )


def shifted(*offset):
    return Pose(np.eye(3), np.array(offset, float))


def mounted(edges, topic="/camera/image_raw", **settings):
    tree, log = TransformTree(), []
    for edge in edges:
        tree.add(transform(0, *edge).transforms[0], static=True)
    health = Health(lambda *line: log.append(line))
    return Mount(InputSettings(**settings), tree, health, topic), log


def pose_file(folder, pose):
    (folder / "pose.txt").write_text(" ".join(map(str, [*pose.translation, *quaternions(pose.rotation)])))
    return folder / "pose.txt"


@pytest.mark.parametrize(("tilt", "height"), LINKS)
def test_a_link_without_an_optical_frame_is_refused_whatever_its_name(tilt, height, tmp_path):
    pose = link(tilt, height)
    on_a_robot, as_the_root = [*ROBOT, ("base_footprint", "camera", pose)], [("camera", "odom", pose.inverse())]
    for edges in (on_a_robot, as_the_root, [("chassis", "camera", pose)]):
        with pytest.raises(Fault, match="camera_frame"):
            mounted(edges)[0].poses("camera", 0)
    with pytest.raises(HpeError, match="camera_axes"):
        Pose.from_file(pose_file(tmp_path, pose))
    assert read_camera_pose(tmp_path / "pose.txt", "link").rotation == pytest.approx(pose.rotation @ OPTICAL)


@pytest.mark.parametrize("roll", [0, 90, 180])
@pytest.mark.parametrize("tilt", [-30, 0, 25, 60, 90, 110])
def test_a_link_at_any_tilt_gives_its_optical_frame_or_a_fault(tilt, roll):
    pose = link(tilt, roll=roll)
    edges = [*ROBOT, ("base_footprint", "camera_link", pose)]
    with pytest.raises(Fault, match="camera_link"):
        mounted(edges)[0].poses("camera_link", 0)
    found, log = mounted([*edges, ("camera_link", "lens", TURN)])
    for camera in (found, mounted(edges, camera_axes="link")[0]):
        assert camera.poses("camera_link", 0)[0].rotation == pytest.approx(pose.rotation @ OPTICAL)
    assert [(level, "lens" in text) for level, text in log] == [(OK, True)]


@pytest.mark.parametrize(("pitch", "roll", "height"), OPTICAL_FRAMES)
def test_optical_frames_on_their_side_upside_down_or_looking_down_are_taken_as_they_are(pitch, roll, height, tmp_path):
    pose = optical(pitch, roll, height)
    camera, log = mounted([*ROBOT, ("base_footprint", "camera", pose)])
    assert camera.poses("camera", 0)[0].rotation == pytest.approx(pose.rotation)
    assert Pose.from_file(pose_file(tmp_path, pose)).rotation == pytest.approx(pose.rotation)
    assert log == []


def test_a_sideways_camera_that_looks_up_is_believed_on_the_word_of_tf_or_the_user():
    pose = optical(-60, 90, 1.2)
    by_tf = mounted([*ROBOT, ("base_footprint", "head", pose @ TURN.inverse()), ("head", "camera", TURN)])[0]
    by_user = mounted([*ROBOT, ("base_footprint", "camera", pose)], camera_axes="optical")[0]
    for camera in (by_tf, by_user):
        assert camera.poses("camera", 0)[0].rotation == pytest.approx(pose.rotation)


def test_a_declared_link_without_odometry_has_its_floor_in_optical_axes():
    camera = mounted([("base_footprint", "camera_link", link(25))], camera_axes="link")[0]
    assert camera.poses("camera_link", 0)[1].inverse().rotation == pytest.approx(link(25).rotation @ OPTICAL)
    assert camera.optical_frame("camera_link") == "camera_link_optical"


def test_the_frames_of_turtlebot3_in_gazebo():
    """Its images are stamped camera_rgb_frame, and its description writes a right angle as 1.57."""
    turn = Pose(Rotation.from_euler("xyz", (-1.57, 0, -1.57)).as_matrix(), np.zeros(3))
    edges = [*ROBOT, ("base_footprint", "camera_link", shifted(0.064, -0.065, 0.104))]
    for name, y in (("depth", 0.008), ("rgb", 0.018)):
        edges.append(("camera_link", f"camera_{name}_frame", shifted(0.005, y, 0.013)))
        edges.append((f"camera_{name}_frame", f"camera_{name}_optical_frame", turn))
    for frame in ("camera_rgb_frame", "camera_link"):
        camera = mounted(edges)[0]
        assert camera.optical_frame(frame) == "camera_rgb_optical_frame"
        assert camera.poses(frame, 0)[0].rotation == pytest.approx(OPTICAL, abs=0.01)


@pytest.mark.parametrize(
    ("names", "settings", "said"),
    [
        (("odom", "base_link", "optical"), {}, "floor is unknown"),
        (("r1/odom", "r1/base_footprint", "optical"), {}, "set fixed_frame"),
        (("odom", "base_footprint", "eye"), {}, "no frame optical"),
        (("odom", "base_footprint", "optical"), {"fixed_frame": "odmo"}, "to odmo"),
    ],
)
def test_a_frame_that_tf_lacks_is_a_warning_that_names_those_it_has(names, settings, said):
    camera, log = mounted([(*names[:2], HERE), (*names[1:], mount())], **settings)
    camera.poses("optical", 0)
    ((level, text),) = log
    assert level == WARN
    assert said in text
    assert f"TF's frames: {', '.join(names)}." in text


def test_no_tf_is_no_warning_unless_a_frame_was_asked_for():
    for edges, settings, lines in (
        ([], {}, 0),
        ([], {"fixed_frame": "map"}, 1),
        ([("stand", "optical", mount())], {"fixed_frame": "", "base_frame": ""}, 0),
    ):
        camera, log = mounted(edges, **settings)
        assert camera.poses("optical", 0) == (None, None)
        assert len(log) == lines


def test_other_nodes_people_are_not_listed_and_are_forgotten_once_stale():
    tree = TransformTree()
    tree.add(transform(0, "base", "optical", HERE).transforms[0], static=True)
    for second in range(60):
        for edge in (("odom", "base"), ("odom", f"body_abc{second:02}"), (f"body_abc{second:02}", f"head_{second}")):
            tree.add(transform(second * 10**9, *edge, HERE).transforms[0], static=False, now=second)
    assert tree.frames() == ["odom", "base", "optical"]
    assert [tree.linked("optical", f"head_{second}") for second in (0, 45, 55)] == [False, False, True]


@pytest.mark.parametrize(
    ("lag", "flows", "cause"),
    [
        (0.5, True, "arrives, but late.*large images"),
        (500, True, "another clock"),
        (0.5, False, "held up, or has stop"),
    ],
)
def test_tf_that_is_late_is_told_from_tf_that_has_stopped(lag, flows, cause):
    tree = TransformTree()
    placed = Mount(InputSettings(), tree, Health(), "/camera/image_raw")
    for step in range(3):
        stamp = 10**18 + step * 10**8
        if flows or not step:
            tree.add(transform(stamp - int(lag * 1e9), "odom", "optical", mount()).transforms[0], static=False)
        with pytest.raises(Fault, match="older than the image") as raised:
            placed.poses("optical", stamp)
        assert "odometry" not in str(raised.value)
    raised.match(cause)
