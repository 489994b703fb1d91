import json
import resource
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest

from hpe_ros.cli.main import main

torch = pytest.importorskip("torch")

from hpe_ros.train import pose_maps  # noqa: E402


@pytest.fixture(autouse=True)
def labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("a.jpg", np.zeros((64, 64, 3), np.uint8))
    keypoints = [value for joint in range(17) for value in (20 + joint % 2 * 20, 8 + 3 * joint, 2)]
    images = [{"id": 1, "file_name": "a.jpg", "width": 64, "height": 64}]
    annotations = [{"id": 1, "image_id": 1, "keypoints": keypoints}]
    Path("labels.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    Path("out.onnx").write_text("earlier")


POSE = ["train", "pose", "labels.json", "--images", ".", "--batch", "2", "--output", "out.onnx"]


def test_sigterm_in_a_step_finishes_it_and_saves_a_checkpoint(monkeypatch):
    loss, calls = pose_maps.loss, []

    def signalled_loss(*arguments):
        calls.append(None)
        if len(calls) == 2:
            signal.raise_signal(signal.SIGTERM)
        return loss(*arguments)

    monkeypatch.setattr(pose_maps, "loss", signalled_loss)
    assert main(POSE) == 143
    assert len(torch.load("out.training/checkpoint.pt", weights_only=True)["losses"]) == 2
    assert Path("out.onnx").read_text() == "earlier"


@pytest.mark.parametrize("network", ["pose", "lifter"])
def test_a_failed_write_names_its_file_and_keeps_the_earlier_model(network, data, capsys):
    lifter = ["train", "lifter", str(data / "mocap/cmu.npz"), "--output", "out.onnx"]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, before[1]))
    try:
        status = main([*(POSE if network == "pose" else lifter), "--steps", "1"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert status == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith("hpe: Can't write out.")
    assert Path("out.onnx").read_text() == "earlier"
    assert list(Path().rglob(".partial-*")) == []
