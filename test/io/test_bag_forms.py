"""Bags as killed recorders, other writers and ROS 1 leave them."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from hpe_ros.camera import Camera
from hpe_ros.errors import HpeError
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from support.bags import STORE, header, make, write_bag
from support.simulation import mount

CAMERA = Camera(320, 240, 300, 300, 159.5, 119.5)
PICTURES = [np.full((240, 320, 3), 10 * index, np.uint8) for index in range(12)]  # several of MCAP's chunks
STAMPS = [10**18 + index * 10**8 for index in range(12)]


def recorded(path, part=slice(None), **options):
    write_bag(path, PICTURES[part], STAMPS[part], CAMERA, mount(), **options)
    return path


def frames_of(path, **settings):
    for frame in open_source(str(path), SourceSettings(**settings), print).frames:
        pose = frame.pose and frame.pose.translation.tolist()
        yield frame.stamp, frame.image.mean(), frame.camera, pose


def messages_of(path):
    with rosbag2.Reader(path) as reader:
        return list(reader.messages())


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    frames = list(frames_of(recorded(tmp_path_factory.mktemp("bags") / "clean")))
    assert (len(frames), frames[-1][2:]) == (12, (CAMERA, mount().translation.tolist()))
    return frames


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_without_metadata_is_read_in_order(storage, clean, tmp_path):
    (folder := tmp_path / "bag").mkdir()
    for number, part in ((9, slice(5)), (10, slice(5, None))):
        file = next(recorded(tmp_path / f"part{number}", part, storage=storage).glob("part*"))
        shutil.copy(file, folder / f"bag_{number}{file.suffix}")
    (folder / f"bag_11{file.suffix}").touch()
    assert list(frames_of(folder)) == clean


@pytest.mark.parametrize(("share", "least"), [(0.2, 2), (0.55, 6), (0.9, 10), (0.99999, 12)])
@pytest.mark.parametrize("as_folder", [False, True])
def test_a_cut_mcap_gives_its_frames_and_then_an_error(share, least, as_folder, clean, tmp_path):
    file = recorded(tmp_path / "bag") / "bag.mcap"
    data = file.read_bytes()[: int(share * file.stat().st_size)]
    file.write_bytes(data)
    frames = []
    with pytest.raises(HpeError, match="cut short"):
        frames.extend(frames_of(file.parent if as_folder else file))
    assert frames[:least] == clean[:least]
    assert file.read_bytes() == data


def test_a_short_type_name_is_read(clean, tmp_path):
    bag = recorded(tmp_path / "bag", storage="SQLITE3")
    (bag / "metadata.yaml").write_text((bag / "metadata.yaml").read_text().replace("/msg/", "/"))
    with closing(sqlite3.connect(bag / "bag.db3")) as database, database:
        database.execute("UPDATE topics SET type = replace(type, '/msg/', '/')")
    assert list(frames_of(bag)) == clean


def test_messages_left_in_sqlites_log_are_not_passed_over(tmp_path):
    bag = recorded(tmp_path / "bag", storage="SQLITE3")
    with closing(sqlite3.connect(bag / "bag.db3", isolation_level=None)) as recorder:
        recorder.execute("PRAGMA journal_mode = WAL")
        recorder.execute("UPDATE messages SET timestamp = timestamp + 1")
        with pytest.raises(HpeError, match="wal_checkpoint"):
            list(frames_of(bag))


def test_a_ros_1_bag_gives_images_calibration_and_tf(clean, tmp_path):
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage"))
    with rosbag1.Writer(path := tmp_path / "a.bag") as writer:
        connections = {}
        for old, stamp, data in messages_of(recorded(tmp_path / "bag")):
            if old.topic not in connections:
                connections[old.topic] = writer.add_connection(old.topic[1:], old.msgtype, typestore=store)
            converted = STORE.cdr_to_ros1(data, old.msgtype)
            assert store.deserialize_ros1(converted, old.msgtype)  # it has ROS 1's layout
            writer.write(connections[old.topic], stamp, converted)
    assert list(frames_of(path)) == clean
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(HpeError, match="rosbag reindex"):
        list(frames_of(path))


@pytest.mark.parametrize(
    ("topic", "encoding", "asked"),
    [("/a/raw", "mono16", ""), ("/thermal/raw", "16UC1", ""), ("/a/raw", "16UC1", "a/raw")],
)
def test_a_thermal_topic_is_a_picture_and_not_its_own_depth(topic, encoding, asked, tmp_path):
    heat = np.tile(np.linspace(29000, 30000, 320).astype(np.uint16), (240, 1))
    message = make("sensor_msgs/Image", header(1, "a"), 240, 320, encoding, 0, 640, heat.view(np.uint8).ravel())
    with rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        connection = writer.add_connection(topic, message.__msgtype__, typestore=STORE)
        writer.write(connection, 1, STORE.serialize_cdr(message, message.__msgtype__))
    (frame,) = open_source(str(tmp_path / "bag"), SourceSettings(topic=asked), print).frames
    assert frame.depth is None
    assert np.ptp(frame.image) > 250
