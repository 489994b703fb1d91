"""Several cameras over real DDS, also with each on its own network host."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2

from hpe_ros.common.geometry import quaternions
from hpe_ros.io import sample
from hpe_ros.messages.health import ERROR, WARN
from hpe_ros.messages.image_messages import stamp_of
from hpe_ros.msg import Person, PersonArray
from hpe_ros.ros.fusion_node import FusionNode
from hpe_ros.ros.pose_node import PoseNode
from support.graph import SMALL_CAMERA, Graph, Scripted, position, until
from support.namespaces import run_isolated
from support.simulation import body, mount

MOUNTS = {"front": mount(), "side": mount(4, -4, 1.5, 90, 5)}


def write_rig(folder, **keys):
    lines = ["cameras:"]
    for name, pose in MOUNTS.items():
        np.savetxt(folder / f"{name}.txt", np.r_[pose.translation, quaternions(pose.rotation)][None])
        lines += [
            f"  - name: {name}",
            f"    camera_pose: {name}.txt",
            *(f"    {key}: {value}" for key, value in keys.items()),
        ]
    (folder / "rig.yaml").write_text("\n".join(lines))
    return str(folder / "rig.yaml")


def add_cameras(graph, folder, **bodies):
    for name, pose in MOUNTS.items():
        detector = Scripted()
        detector.pose, detector.bodies = pose, bodies[name]
        graph.send_info(SMALL_CAMERA, f"/{name}/camera_info")
        graph.add(
            PoseNode,
            lambda *_, d=detector: d,
            namespace=f"/hpe/{name}",
            remap=[f"image:=/{name}/image"],
            camera_pose=str(folder / f"{name}.txt"),
        )


def sender(graph, **lags):
    return lambda: [graph.send_image(stamp=graph.now() - lag, topic=f"/{name}/image") for name, lag in lags.items()]


def test_a_camera_that_lags_or_dies_is_reported_and_holds_up_nobody(graph, tmp_path):
    graph.add(FusionNode, rig=write_rig(tmp_path))
    add_cameras(graph, tmp_path, front=[body(4, 0.5, height=1.55)], side=[body(4, 0.5, height=1.55)])
    both = sender(graph, front=0, side=15_000_000)
    graph.stream(graph.measured_by(Person.RANGE_CAMERAS), both)
    (person,) = graph.more_people(10, both)[-1].people
    assert position(person)[:2] == pytest.approx((4, 0.5), abs=0.05)
    graph.stream(graph.says("No usable people from front", ERROR, "/hpe/fusion"), sender(graph, side=0))
    (later,) = graph.more_people(3, sender(graph, side=0))[-1].people
    assert later.id == person.id
    assert position(later)[:2] == pytest.approx((4, 0.5), abs=0.15)
    graph.stream(graph.says("side lags", WARN, "/hpe/fusion"), sender(graph, front=0, side=15 * 10**8))
    graph.stream(graph.says("side lags", ERROR, "/hpe/fusion"), sender(graph, front=0, side=60 * 10**9))


def test_someone_whom_only_a_late_camera_sees_is_in_every_list(graph, tmp_path):
    graph.add(FusionNode, rig=write_rig(tmp_path))
    add_cameras(graph, tmp_path, front=[], side=[body(4, 0.5)])
    heard = graph.listen(DiagnosticArray, "/hpe/cameras")
    send = sender(graph, front=0, side=700_000_000)
    graph.stream(lambda: heard and graph.people and graph.people[-1].people, send)
    lists = graph.more_people(15, send)
    assert all(len(message.people) == 1 for message in lists)
    person = lists[-1].people[0]
    (attendance,) = until(lambda: [message for message in heard if stamp_of(message) == stamp_of(lists[-1])])
    assert [status.name for status in attendance.status] == list(MOUNTS)
    assert person.unseen_for > 0.2
    assert position(person)[:2] == pytest.approx((4, 0.5), abs=0.4)


@pytest.mark.parametrize(("optional", "level"), [("false", ERROR), ("true", WARN)])
def test_obstacles_need_every_camera_that_is_not_optional(graph, tmp_path, optional, level):
    graph.add(FusionNode, rig=write_rig(tmp_path, optional=optional))
    add_cameras(graph, tmp_path, front=[body(4, 0.5)], side=[])
    clouds = [graph.listen(PointCloud2, f"/hpe/{topic}") for topic in ("obstacles", "obstacles_clearing")]
    heard = graph.listen(DiagnosticArray, "/hpe/cameras")
    front, both = sender(graph, front=0), sender(graph, front=0, side=0)

    def goes_on_without_side(send):
        graph.stream(graph.says("side", level, "/hpe/fusion"), send)
        graph.stream(lambda: heard and heard[-1].status[1].values[0].value == "false", send)
        since = stamp_of(heard[-1])
        assert all(message.people for message in graph.more_people(8, send))
        if level == ERROR:
            assert not [cloud for topic in clouds for cloud in topic if stamp_of(cloud) >= since]
        else:
            graph.stream(lambda: all(topic and stamp_of(topic[-1]) > since for topic in clouds), send)

    def recovers():
        since = graph.now()
        graph.stream(lambda: heard[-1].status[1].values[0].value == "true", both)
        graph.stream(lambda: all(topic and stamp_of(topic[-1]) > since for topic in clouds), both)

    def without_tf():
        front()
        graph.publish("/hpe/side/people", PersonArray(in_fixed_frame=False))

    goes_on_without_side(front)  # it has never started
    recovers()
    goes_on_without_side(front)  # it has died
    graph.stream(graph.says("side is left out. TF", level, "/hpe/fusion"), without_tf)
    goes_on_without_side(without_tf)
    recovers()


def test_cameras_on_one_computer_share_one_loaded_model(graph, yolo, sample_images, tmp_path):
    heard = [graph.listen(PersonArray, f"/hpe/{name}/people") for name in MOUNTS]
    graph.send_info(sample.CAMERA)
    node = graph.start(
        "shared_pose_node",
        write_rig(tmp_path, topic="/camera/image_raw"),
        "--namespace=hpe",
        namespace=None,
        model=yolo,
        profile="near",
    )
    graph.stream(
        lambda: all(messages and len(messages[-1].people) == 2 for messages in heard),
        lambda: graph.send_image(sample_images[45]),
        60,
    )
    assert len({person.name for messages in heard for person in messages[-1].people}) == 4
    graph.interrupt(node)


def test_fusion_across_network_hosts(tmp_path):
    write_rig(tmp_path)
    paths = os.pathsep.join([str(Path(__file__).parents[1]), os.environ["PYTHONPATH"]])
    run = run_isolated([sys.executable, __file__, str(tmp_path)], env=os.environ | {"PYTHONPATH": paths}, timeout=150)
    assert run.returncode == 0, run.stdout + run.stderr


def camera_host(folder, name):
    until(lambda: subprocess.run(["ip", "link", "set", "eth0", "up"], capture_output=True).returncode == 0)
    subprocess.run(
        f"ip link set lo up && ip addr add 192.0.2.{2 + list(MOUNTS).index(name)}/24 dev eth0", shell=True, check=True
    )
    subprocess.run(["ip", "route", "add", "224.0.0.0/4", "dev", "eth0"], check=True)
    time.sleep(1.5)
    graph, detector = Graph(domain=7), Scripted()
    detector.pose = MOUNTS[name]
    graph.send_info(SMALL_CAMERA, f"/{name}/camera_info")
    graph.add(
        PoseNode,
        lambda *_: detector,
        namespace=f"/hpe/{name}",
        remap=[f"image:=/{name}/image"],
        camera_pose=str(folder / f"{name}.txt"),
    )
    for _ in range(2000):
        graph.send_image(topic=f"/{name}/image")
        time.sleep(0.05 if name == "front" else 0.11)


def fusion_host(folder):
    """Runs inside namespaces of its own, whose only network is a bridge to the two camera hosts."""

    def ip(command):
        return subprocess.run(["ip", *command.split()], check=True, capture_output=True, text=True).stdout

    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SUBNET"
    for command in (
        "link set lo up",
        "link add hub type bridge mcast_snooping 0",
        "addr add 192.0.2.1/24 dev hub",
        "link set hub up",
    ):
        ip(command)
    ip("route add 224.0.0.0/4 dev hub")
    for name in MOUNTS:
        own_memory = ["sh", "-c", 'mount -t tmpfs shm /dev/shm && exec "$@"', "-"]
        host = subprocess.Popen(["unshare", "--mount", "--net", *own_memory, sys.executable, __file__, folder, name])
        until(lambda: os.readlink(f"/proc/{host.pid}/ns/net") != os.readlink("/proc/self/ns/net"))  # noqa: B023
        ip(f"link add {name} master hub up type veth peer name eth0 netns {host.pid}")
    # Fast DDS only uses interfaces that have a carrier when it starts.
    until(lambda: "state UP" in ip("link show hub"), 30)
    graph = Graph(domain=7)
    graph.add(FusionNode, rig=str(folder / "rig.yaml"))
    until(graph.measured_by(Person.RANGE_CAMERAS), 30)

    def crossed():
        return sum(
            int(line.split()[1])
            for line in Path("/proc/net/dev").read_text().splitlines()
            if line.split(":")[0].strip() in MOUNTS
        )

    count, before = len(graph.people), crossed()
    until(lambda: len(graph.people) > count + 40)
    assert (crossed() - before) / 40 < 20_000, "more than people crossed the network: one image is 173 kB"
    (person,) = graph.people[-1].people
    ip("link set side down")
    until(graph.says("No usable people from side", ERROR, "/hpe/fusion"))
    count = len(graph.people)
    until(lambda: len(graph.people) > count + 10)
    assert [entry.id for entry in graph.people[-1].people] == [person.id]
    ip("link set side up")
    until(graph.measured_by(Person.RANGE_CAMERAS), 30)
    os._exit(0)


if __name__ == "__main__":
    camera_host(Path(sys.argv[1]), sys.argv[2]) if sys.argv[2:] else fusion_host(Path(sys.argv[1]))
