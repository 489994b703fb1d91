"""`hpe run` tells of a bag's camera and TF as the node does."""

import cv2
import numpy as np
import pytest

from hpe_ros.cli.main import main
from hpe_ros.common.geometry import Pose
from hpe_ros.io import sample
from support.bags import write_bag
from support.covers import covered
from support.files_of import run
from support.simulation import OPTICAL, mount

BUILT_IN = ("--model", "blazepose", "--threads", "1")
CAMERA = sample.CAMERA.resized(442, 248)


@pytest.fixture
def pictures(sample_images, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return [cv2.resize(picture, (442, 248), interpolation=cv2.INTER_AREA) for picture in sample_images[44:48]]


def stamps(period=10**8):
    return [10**9 + index * period for index in range(4)]


def test_covered_frames_are_left_out_and_a_mistyped_frame_and_a_low_rate_are_told(pictures, tmp_path, capsys):
    rng = np.random.default_rng(0)
    times = [*stamps(10**9 // 2), 4 * 10**9]
    write_bag(tmp_path / "bag", [*pictures, covered(pictures[0], "paper", rng)], times, CAMERA, mount())
    assert len(run("bag", *BUILT_IN, "--fixed-frame", "odmo", status=1)) == 4
    said = capsys.readouterr().err
    for text in ("covered", "to odmo", "TF's frames: odom, base_footprint, optical.", "falls may be missed"):
        assert said.count(text) == 1, text
    assert len(run("bag", *BUILT_IN, "--no-check-camera")) == 5


def test_a_tilted_link_is_refused_until_the_user_says_that_it_is_one(pictures, tmp_path, capsys):
    lens = mount(pitch=25)
    write_bag(tmp_path / "link", pictures, stamps(), CAMERA, Pose(lens.rotation @ OPTICAL.T, lens.translation))
    write_bag(tmp_path / "lens", pictures, stamps(), CAMERA, lens)
    assert main(["run", "link", *BUILT_IN]) == 1
    assert "camera_axes" in capsys.readouterr().err
    told, right = (
        [person["position"] for person in run(*words, *BUILT_IN)[-1]["people"]]
        for words in (("link", "--camera-axes", "link"), ("lens",))
    )
    assert right
    assert np.array(told) == pytest.approx(np.array(right), abs=0.01)
