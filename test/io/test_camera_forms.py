"""Calibrations and poses as other programs write them, and as people type them."""

import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose
from hpe_ros.errors import HpeError
from hpe_ros.messages.optical_frame import read_camera_pose
from support.files_of import CALIBRATION_TEXT

CLEAN = Camera(1280, 720, 900, 900, 639.5, 359.5, distortion=(1e-5,))
ECHO = """header:
  stamp: {sec: 1683043705, nanosec: 486059354}
  frame_id: optical
height: 720
width: 1280
distortion_model: plumb_bob
d:
- 1.0e-05
- 0.0
k: [900.0, 0.0, 639.5, 0.0, 900.0, 359.5, 0.0, 0.0, 1.0]
p: [800.0, 0.0, 639.5, 0.0, 0.0, 800.0, 359.5, 0.0, 0.0, 0.0, 1.0, 0.0]
binning_x: 0
binning_y: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""
KALIBR = """cam0:
  camera_model: pinhole
  distortion_coeffs: [0.00001, 0, 0, 0]
  distortion_model: radtan
  intrinsics: [900, 900, 639.5, 359.5]
  resolution: [1280, 720]
"""
FORMS = {
    "echo": ECHO,
    "echo until ctrl-c": "A message was lost!!!\n\ttotal count: 1\n---\n" + ECHO * 2 + ECHO[:200],
    "rostopic echo": ECHO.replace("\nd:", "\nD:").replace("\nk:", "\nK:").replace("\np:", "\nP:"),
    "kalibr": KALIBR,
    "openvins": "%YAML:1.0\n\n" + KALIBR,
    "rows": CALIBRATION_TEXT.replace("[900.0, 0.0, 639.5,", "[[900, 0, 639.5], [").replace(
        "359.5, 0.0, 0.0, 1.0]", "359.5], [0, 0, 1]]"
    ),
    "from a web page": CALIBRATION_TEXT.replace(" ", "\xa0"),
    "a last separator": CALIBRATION_TEXT + "---\n",
}
LEVEL, DOWN = "-0.5 0.5 -0.5 0.5", "-0.653 0.653 -0.271 0.271"  # the second looks down by 45 degrees


def saved(tmp_path, text):
    (tmp_path / "file").write_text(text, "utf-8")
    return tmp_path / "file"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_form_gives_the_same_camera(form, newline, tmp_path):
    assert Camera.from_file(saved(tmp_path, FORMS[form].replace("\n", newline))) == CLEAN


def test_an_echo_has_a_projection_and_binning_and_kalibr_a_fisheye(tmp_path):
    assert Camera.from_file(saved(tmp_path, ECHO), rectified=True).fx == 800
    binned = ECHO.replace("binning_x: 0", "binning_x: 2").replace("binning_y: 0", "binning_y: 2")
    assert Camera.from_file(saved(tmp_path, binned)) == CLEAN.resized(640, 360)
    assert Camera.from_file(saved(tmp_path, KALIBR.replace("radtan", "equi"))).model == "equidistant"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[image]\n\nwidth\n640\n\n[left]\n\ncamera matrix\n369 0 320\n", r"\.ini.*convert.*calibration YAML"),
        ("P0: 7.07e+02 0 604\nP1: 7.07e+02 0 604\nP2: 7.07e+02 0 604\n", "KITTI.*calibration YAML"),
        ("<opencv_storage>\n</opencv_storage>", "XML.*calibration YAML"),
        ("900 0 640\n0 900 360\n0 0 1", "calibration YAML"),
        (KALIBR + KALIBR.replace("cam0", "cam1"), "cam0, cam1"),
        (KALIBR.replace("pinhole", "omni"), "pinhole-equi"),
        (CALIBRATION_TEXT.replace("  rows: 3", "\trows: 3"), "Line 4.*tab"),
        (CALIBRATION_TEXT + "---\n" + CALIBRATION_TEXT, "one set"),
        (CALIBRATION_TEXT + "image_width: 640", "Line 1.*another value"),
    ],
    ids=range(9),
)
def test_another_form_is_refused_with_the_one_that_is_needed(text, cause, tmp_path):
    with pytest.raises(HpeError, match=cause):
        Camera.from_file(saved(tmp_path, text))


@pytest.mark.parametrize("position", ["0 0 120", "10 0 45", "0 0 18", "0 0 1200"])
def test_a_robots_height_in_centimetres_is_refused(position, tmp_path):
    with pytest.raises(HpeError, match="centimetres"):
        Pose.from_file(saved(tmp_path, f"{position} {LEVEL}"))


@pytest.mark.parametrize(("axes", "rotation"), [("auto", DOWN), ("link", "0 0.383 0 0.924")])
def test_a_mast_is_read_with_a_warning_that_a_unit_ends(axes, rotation, tmp_path):
    said = []
    for height in ("40", "40m", "12"):
        assert read_camera_pose(saved(tmp_path, f"0 0 {height} {rotation}"), axes, said.append).translation[2] > 11
    assert len(said) == 1
    assert "40 metres" in said[0]


def test_a_position_may_have_units_but_not_only_some(tmp_path):
    for position in ("10cm 0 120cm", "0.1 0 1.2 m", "(100 mm, 0, 1.2m)"):
        pose = Pose.from_file(saved(tmp_path, f"{position} {LEVEL}"))
        assert pose.translation == pytest.approx(np.array([0.1, 0, 1.2]))
    with pytest.raises(HpeError, match="each of x, y and z its unit"):
        Pose.from_file(saved(tmp_path, f"10 0 120cm {LEVEL}"))
