"""Writes a rosbag2 as a robot would record it."""

import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from hpe_ros.common.geometry import Pose, quaternions
from support.encodings_of import image_fields

STORE = get_typestore(Stores.ROS2_HUMBLE)


def make(name, *values, **fields):
    return STORE.types[name.replace("/", "/msg/")](*values, **fields)


def header(stamp, frame_id):
    return make("std_msgs/Header", make("builtin_interfaces/Time", *divmod(stamp, 10**9)), frame_id)


def transform(stamp, parent, child, pose):
    parts = (
        make("geometry_msgs/Vector3", *pose.translation),
        make("geometry_msgs/Quaternion", *quaternions(pose.rotation)),
    )
    return make(
        "tf2_msgs/TFMessage",
        [make("geometry_msgs/TransformStamped", header(stamp, parent), child, make("geometry_msgs/Transform", *parts))],
    )


def write_bag(
    path,
    pictures,
    stamps,
    camera,
    mount=None,
    depth=None,
    topics=("/camera/image_raw",),
    storage="MCAP",
    odometry=lambda _: Pose.identity(),
):
    """Odometry is recorded 80 ms late, and depth after its image."""
    k = np.array([camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1])
    region, messages = make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False), []
    if mount:
        messages.append((stamps[0], "/tf_static", transform(0, "base_footprint", "optical", mount)))
    for picture, stamp in zip(pictures, stamps, strict=True):
        head, fields = header(stamp, "optical"), image_fields(picture, "rgb8")
        image = make("sensor_msgs/Image", head, **fields | {"data": np.frombuffer(fields["data"], np.uint8)})
        info = make(
            "sensor_msgs/CameraInfo",
            head,
            camera.height,
            camera.width,
            "plumb_bob",
            np.zeros(5),
            k,
            np.zeros(9),
            np.zeros(12),
            0,
            0,
            region,
        )
        messages += [(stamp, topic, image) for topic in topics] + [(stamp + 1, "/camera/camera_info", info)]
        if depth is not None:
            ranges = make(
                "sensor_msgs/Image", head, *depth.shape, "16UC1", 0, depth.strides[0], depth.view(np.uint8).ravel()
            )
            messages.append((stamp + 10**7, "/camera/aligned_depth/image_raw", ranges))
        if mount:
            messages.append((stamp + 8 * 10**7, "/tf", transform(stamp, "odom", "base_footprint", odometry(stamp))))
    with Writer(path, version=8, storage_plugin=StoragePlugin[storage]) as writer:
        kinds = {topic: message.__msgtype__ for _, topic, message in messages}
        connections = {topic: writer.add_connection(topic, kind, typestore=STORE) for topic, kind in kinds.items()}
        for recorded, topic, message in sorted(messages, key=lambda entry: entry[0]):
            writer.write(connections[topic], recorded, STORE.serialize_cdr(message, message.__msgtype__))
