import json

import pytest

from support.files_of import keypoint_lines


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def endless(tmp_path_factory):
    """Keypoints of a walker, which take far longer to process than any test waits."""
    lines = keypoint_lines(40)
    path = tmp_path_factory.mktemp("endless") / "endless.jsonl"
    repeated = (lines[i % 40] | {"frame": i, "stamp": i / 10, "image_size": [1280, 720]} for i in range(8000))
    path.write_text("".join(json.dumps(line) + "\n" for line in repeated))
    return path
