import os
from collections import Counter
from pathlib import Path

import cv2
import pytest

from hpe_ros.io import sample
from hpe_ros.io.sources.video import open_video

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Humble always checks the types of message fields

OPT_IN_MARKERS = ("gpu", "soak")  # pytest.ini deselects these, and `make <marker>` runs them


def forbidden_skips(reporter):
    """CI has all that the tests need, so there a skipped test or file means that something is broken."""
    if os.environ.get("CI") == "true" and os.environ.get("HPE_ALLOW_SKIPS") != "1":
        return reporter.stats.get("skipped", [])
    return []


def pytest_sessionfinish(session, exitstatus):
    if forbidden_skips(session.config.pluginmanager.get_plugin("terminalreporter")):
        session.exitstatus = exitstatus or pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    deselected = Counter(
        (item.location[0], marker)
        for item in terminalreporter.stats.get("deselected", [])
        for marker in OPT_IN_MARKERS
        if item.get_closest_marker(marker)
    )
    for (file, marker), count in deselected.items():
        terminalreporter.line(f"DESELECTED [{count}] {file}: `make {marker}` runs these", yellow=True)
    for report in forbidden_skips(terminalreporter):
        terminalreporter.line(f"FAILED {report.nodeid}: skipped in CI, without HPE_ALLOW_SKIPS=1", red=True)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("HPE_TEST_DATA", ""))
    if not (folder / "clips").is_dir():
        pytest.skip("HPE_TEST_DATA doesn't name the test data folder")
    return folder.resolve()


@pytest.fixture(scope="session")
def released(data):
    """A result file, a bag and a SelecSLS model that release 0.1.0 stored."""
    return data / "released/0.1.0"


@pytest.fixture(scope="session")
def yolo(data):
    return str(data / "models/yolo11n-pose.onnx")


@pytest.fixture(scope="session")
def sample_video():
    return sample.ARCHIVE.fetch(print)[0]


@pytest.fixture(scope="session")
def sample_images(sample_video):
    """Every second frame of the sample clip, at half size."""
    frames = open_video(sample_video, None).frames
    return [cv2.resize(f.image, (884, 497), interpolation=cv2.INTER_AREA) for i, f in enumerate(frames) if i % 2 == 0]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache."""
    monkeypatch.setenv("HPE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
