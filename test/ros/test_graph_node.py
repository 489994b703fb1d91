"""The node's own failures, its lifecycle and its service, over real DDS."""

import os
import time

import cv2
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from std_srvs.srv import Trigger

from hpe_ros.cli.bench.measuring import memory_mb
from hpe_ros.messages.health import ERROR
from hpe_ros.messages.outputs.people import PeopleOutput
from hpe_ros.ros import worker
from hpe_ros.ros.camera_node import CameraNode
from support.graph import until
from support.simulation import body


def change(graph, number):
    request = ChangeState.Request(transition=Transition(id=number))
    return graph.call(ChangeState, "/hpe/pose/change_state", request).success


def fail(*_):
    raise RuntimeError("out of order")


@pytest.mark.parametrize("cycles", [4, pytest.param(38, marks=pytest.mark.soak)])
@pytest.mark.timeout(900)
def test_cleanup_frees_the_model_and_its_threads(graph, cycles):
    node = graph.start("pose_node", model="blazepose", threads=2, autostart=False)
    memory, threads = [], []
    for _ in range(cycles):
        assert change(graph, Transition.TRANSITION_CONFIGURE)
        until(graph.shows("runtime", "OpenVINO"), 90)
        loaded = memory_mb(node.pid, "VmRSS")
        assert change(graph, Transition.TRANSITION_CLEANUP)
        until(lambda: not graph.status()[2]["runtime"] and memory_mb(node.pid, "VmRSS") < loaded - 10)  # noqa: B023
        memory.append(memory_mb(node.pid, "VmRSS"))
        threads.append(len(os.listdir(f"/proc/{node.pid}/task")))
    print(f"\nMB: {memory}\nthreads: {threads}")
    assert min(memory[2:][-3:]) < memory[1] + 15 + cycles  # a model that stays is some 40 MB a cycle
    assert min(threads[2:][-3:]) <= threads[1]


def test_an_invalid_lifecycle_request_is_answered_and_changes_nothing(graph, detector):
    assert not change(graph, Transition.TRANSITION_CONFIGURE)
    assert not change(graph, 200)
    graph.more_people()


def test_an_error_in_a_callback_or_in_publishing_people_is_an_error_with_its_cause(graph, detector, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(PeopleOutput, "publish", fail)
        graph.stream(graph.says("PeopleOutput failed, and its topic is not published: RuntimeError('out of", ERROR))
    graph.pose_node.create_guard_condition(fail).trigger()
    graph.stream(graph.says("A callback failed in test_graph_node.py", ERROR))
    graph.more_people()
    assert not graph.pose_node.fatal


def test_an_error_in_the_camera_nodes_thread_ends_it_with_the_cause(graph, tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "image.png"), graph.noise())
    monkeypatch.setattr(CameraNode, "_publish", fail)
    node = graph.add(CameraNode, source=str(tmp_path / "image.png"), wait_for_subscriber=False)
    assert "out of order" in str(until(lambda: node.fatal))


def test_a_slow_model_is_not_called_hung_while_people_are_published(graph, detector, monkeypatch):
    monkeypatch.setattr(worker, "_HUNG_SECONDS", 0.2)
    detector.trouble = lambda: time.sleep(1)
    graph.more_people(0)
    reports, start = set(), len(graph.people)
    graph.stream(lambda: len(graph.people) > start)
    graph.stream(lambda: reports.add(graph.status()[1]) or len(graph.people) > start + 2)
    assert not any("hangs" in report for report in reports)


def test_diagnostics_follow_a_runtime_that_changes(graph, detector):
    detector.description = "scripted, on a checked engine"
    graph.stream(graph.shows("runtime", "checked engine"))


def test_the_service_clears_a_fallen_person_who_is_not_there(graph, detector):
    def clear():
        return graph.call(Trigger, "/hpe/pose/clear_fallen", Trigger.Request())

    assert (clear().success, len(graph.more_people()[-1].people)) == (True, 1)
    stamp = graph.now()
    graph.catch_up()
    for lean in [0] * 20 + [*range(0, 90, 10)] + [90] * 50:
        stamp = max(stamp, graph.now()) + 66_000_000
        detector.bodies = [body(4, 0.5, heading=90, lean=lean)]
        person = graph.answer(graph.send_image(stamp=stamp)).people[0]
    assert person.fallen
    detector.bodies = []
    assert clear().message == f"Cleared the ids {person.id}."
    assert not graph.answer(graph.send_image(stamp=stamp + 66_000_000)).people
