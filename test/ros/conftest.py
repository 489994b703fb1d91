import importlib.util

import pytest

HAS_ROS = all(importlib.util.find_spec(name) for name in ("rclpy", "hpe_ros.msg"))


class _WithoutRos(pytest.Module):
    def collect(self):
        pytest.skip(f"{self.path.name} needs ROS and a built workspace", allow_module_level=True)


def pytest_pycollect_makemodule(module_path, parent):
    """The graph tests can't be imported without ROS, so each file is then one skip."""
    if not HAS_ROS and module_path.name.startswith("test_graph_"):
        return _WithoutRos.from_parent(parent, path=module_path)


@pytest.fixture
def graph():
    from support.graph import Graph

    made = Graph()
    yield made
    made.close()


@pytest.fixture
def detector(graph):
    graph.send_info()
    scripted = graph.add_scripted()
    graph.more_people()
    return scripted
