"""`make soak`: long runs, overload and generated faults, through the real graph. Figures are printed, not timed."""

import array
import threading
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import MarkerArray

from hpe_ros.cli.bench.measuring import memory_mb
from hpe_ros.common.geometry import Pose
from hpe_ros.messages.health import ERROR
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.messages.outputs.filling import fill_camera_info, fill_header, fill_image
from hpe_ros.messages.person_arrays import people_of
from hpe_ros.msg import PersonArray
from hpe_ros.track.names import POOL_SIZE
from support.encodings_of import image_fields
from support.fuzzing import spoil_message
from support.graph import LATCHED, SMALL_CAMERA, until
from support.simulation import mount


@pytest.mark.parametrize("count", [300, pytest.param(10_000, marks=pytest.mark.soak)])
def test_generated_bad_messages_cause_no_crash_hang_or_nan(graph, count):
    transforms, rng = graph.listen(TFMessage, "/tf"), np.random.default_rng(count)
    graph.send_info()
    graph.send_transform("base_footprint", "optical", mount())
    graph.add_scripted(remap=["depth:=/camera/depth"], transform_timeout=0.005)
    graph.stream(
        lambda: graph.people and graph.people[-1].in_fixed_frame,
        lambda: (
            graph.send_transform("odom", "base_footprint", Pose.identity(), graph.now() + 10**8),
            graph.send_image(),
        ),
    )
    odometry, health = (
        next(m for m in transforms if m.transforms[0].child_frame_id == "base_footprint"),
        graph.pose_node.health,
    )
    checked = 0

    def send(victim=None):
        fields = image_fields(graph.noise(), "bgr8")
        image, info = Image(**fields | {"data": array.array("B", fields["data"])}), CameraInfo()
        depth = Image(
            height=18,
            width=32,
            encoding="32FC1",
            step=128,
            data=array.array("B", np.full(576, 4, np.float32).tobytes()),
        )
        fill_camera_info(info, SMALL_CAMERA)
        stamp, link = graph.now(), TFMessage(transforms=[type(odometry.transforms[0])(child_frame_id="base_footprint")])
        for message, frame_id in ((image, "optical"), (depth, "optical"), (link.transforms[0], "odom")):
            fill_header(message.header, stamp, frame_id)
        for index, (topic, message) in enumerate(
            {"/tf": link, "/camera/camera_info": info, "/camera/depth": depth, "/camera/image_raw": image}.items()
        ):
            if index == victim:
                spoil_message(message, rng)
            graph.publish(topic, message, LATCHED if message is info else 5)

    for index in range(count):
        send(index % 4)
        time.sleep(0.006)
        while len(graph.people) > 5:
            checked += len(people_of(graph.people.pop(0)))  # refuses a value that is not finite
        transforms.clear()
    graph.more_people(send=send)
    print(f"\n{count} bad messages: {dict(health.counts)}, {checked} people checked")
    assert checked > count / 20
    assert health.counts["failed"] == 0


@pytest.mark.soak
@pytest.mark.timeout(14400)
def test_100_000_frames_with_people_coming_and_going(graph, yolo, sample_images):
    """The test model on the sample clip, with a jump in time after each pass so that everyone is new.

    A second node on the same images fills /tf with its own people's links.
    """
    pictures = [cv2.resize(picture, (442, 248), interpolation=cv2.INTER_AREA) for picture in sample_images]
    answered, names, ids, latencies, memory = threading.Event(), set(), set(), [], []
    graph.node.destroy_subscription(next(s for s in graph.node.subscriptions if s.msg_type is PersonArray))

    def hear(message):
        names.update(person.name for person in message.people)
        ids.update(person.id for person in message.people)
        answered.set()

    graph.node.create_subscription(PersonArray, "/hpe/people", hear, 1)
    for kind, topic in ((MarkerArray, "/hpe/markers"), (PointCloud2, "/hpe/obstacles")):
        graph.node.create_subscription(kind, topic, lambda _: None, 1, raw=True)
    node = graph.start(
        "pose_node", "--ros-args", "-r", "image:=/camera/image_raw", model=yolo, profile="near", threads=1
    )
    threading.Thread(target=lambda: list(node.stdout), daemon=True).start()
    neighbour = graph.start(
        "pose_node",
        "--ros-args",
        "-r",
        "image:=/camera/image_raw",
        namespace="/other",
        model=yolo,
        profile="near",
        threads=1,
        link_frames=True,
    )
    threading.Thread(target=lambda: list(neighbour.stdout), daemon=True).start()
    graph.stream(answered.is_set, seconds=60)
    graph.stream(graph.shows("input", "reliable"))
    time.sleep(1)
    message, start, ticks = Image(), graph.now(), []
    for index in range(100_000):
        fill_image(message, pictures[index % len(pictures)])
        fill_header(message.header, start + index * 66_666_667 + index // len(pictures) * 5 * 10**9, "optical")
        answered.clear()
        sent = time.perf_counter()
        graph.publish("/camera/image_raw", message)
        assert answered.wait(10)
        latencies.append(1000 * (time.perf_counter() - sent))
        if index % 5000 == 4999:
            memory.append(memory_mb(node.pid, "VmRSS"))
            ticks.append(sum(map(int, Path(f"/proc/{node.pid}/stat").read_text().split()[13:15])))
    tenths = np.median(np.reshape(latencies, (10, -1)), 1).round(1)
    print(f"\nMB: {memory}\nmedian ms by tenth: {tenths}\n{len(ids)} ids, {len(names)} names")
    print(f"the node's CPU ms a frame, by 5000: {np.diff(ticks) * 10 / 5000}")
    assert int(graph.status("/other/pose")[2]["processed"]) > 10_000
    assert memory[-1] < 1.05 * memory[0]
    assert len(names) <= POOL_SIZE < len(ids)


@pytest.mark.soak
def test_overload_and_the_time_to_resume(graph):
    graph.send_info()
    detector, ages = graph.add_scripted(), []
    graph.node.create_subscription(
        PersonArray, "/hpe/people", lambda m: ages.append((graph.now() - stamp_of(m)) / 1e6), 5
    )
    graph.more_people()
    detector.trouble, ages[:] = lambda: time.sleep(0.1), []
    until(lambda: len(ages) > 100, 60, lambda: (graph.send_image(), time.sleep(0.009)))
    print(
        f"\nten times the rate: a frame takes {graph.status()[2]['processing (ms)']} ms, "
        f"and the oldest result was {max(ages):.0f} ms old"
    )

    gate, dark = threading.Event(), graph.noise() * 0
    faults = {
        "camera stops": (lambda: None, lambda: None),
        "covered": (lambda: None, lambda: graph.send_image(dark)),
        "malformed images": (lambda: None, lambda: graph.send_image(data=b"")),
        "inference throws": (lambda: 1 / 0, None),
        "inference hangs": (gate.wait, None),
        "new publisher, other QoS": (lambda: None, lambda: None),
    }
    for name, (detector.trouble, send) in faults.items():
        began = time.monotonic()
        graph.stream(lambda: graph.status()[0] == ERROR and time.monotonic() > began + 0.6, send)  # noqa: B023
        noticed = time.monotonic()
        if "QoS" in name:
            graph.unpublish("/camera/image_raw")
        if "hangs" in name:
            gate.set()
        detector.trouble, since = lambda: None, graph.now()
        graph.stream(lambda: stamp_of(graph.people[-1]) > since, lambda: graph.send_image(qos=qos_profile_sensor_data))  # noqa: B023
        print(f"{name}: reported after {noticed - began:.1f} s, resumed after {time.monotonic() - noticed:.2f} s")
        graph.stream(lambda: graph.status()[0] != ERROR)
    assert graph.people[-1].people
