import importlib.util

import pytest

HAS_ROS = all(importlib.util.find_spec(name) for name in ("rclpy", "hpe_ros.msg"))
# The library's tests also run where there is no ROS. `make test` always has it.
collect_ignore_glob = [] if HAS_ROS else ["test_graph_*.py"]


@pytest.fixture
def graph():
    from support.graph import Graph

    made = Graph()
    yield made
    made.close()
