"""The default model's real graph, with untrained weights, through a real node."""

import numpy as np

from support import untrained_rtmo
from support.graph import SMALL_CAMERA, position


def test_the_node_runs_rtmos_real_graph(graph, data, tmp_path):
    picture = untrained_rtmo.picture(data, (SMALL_CAMERA.width, SMALL_CAMERA.height))
    model = untrained_rtmo.unpack(data, tmp_path)
    graph.send_info()
    remap = ("--ros-args", "-r", "image:=/camera/image_raw")
    node = graph.start("pose_node", *remap, model=model, profile="near", min_score=0.15, threads=1)

    def send():
        graph.send_image(picture ^ (graph.noise() & 1))  # identical pictures would be a frozen camera

    graph.stream(lambda: any(message.people for message in graph.people), send, 120)
    graph.stream(graph.shows("runtime", "untrained-rtmo-t-416x416 on OpenVINO"), send)
    assert np.isfinite([position(person) for message in graph.people for person in message.people]).all()
    graph.interrupt(node)
