import os
from pathlib import Path

import cv2
import pytest

from hpe_ros.io import sample
from hpe_ros.io.sources.video import open_video

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"  # Humble always checks the types of message fields


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("HPE_TEST_DATA", ""))
    if not (folder / "clips").is_dir():
        pytest.skip("HPE_TEST_DATA doesn't name the test data folder")
    return folder.resolve()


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
