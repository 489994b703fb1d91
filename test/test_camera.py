import cv2
import numpy as np
import pytest

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import unit
from hpe_ros.errors import HpeError

K = np.array([[610.0, 0, 642.1], [0, 605.0, 355.7], [0, 0, 1]])
LENSES = {
    "pinhole": ("plumb_bob", []),
    "barrel": ("plumb_bob", [-0.28, 0.09, 0.001, -0.002, -0.01]),
    "azure kinect": ("rational_polynomial", [0.52, -2.6, 0.0006, -0.0002, 1.5, 0.4, -2.45, 1.43]),
    "luxonis": ("plumb_bob", [7.57, 35.3, -0.0014, 0.0004, 119.6, 7.66, 33.1, 124.6, 0, 0, 0, 0, 0, 0]),
    "thin prism": ("rational_polynomial", [-0.1, 0.02, 0, 0, 0, 0.05, 0, 0, 0.003, -0.001, -0.002, 0.0005]),
    "tilted sensor": ("plumb_bob", [-0.1, 0.02, 0.001, 0, 0, 0.05, 0, 0, 0.003, 0, 0, 0, 0.02, -0.03]),
    "no distortion, under any name": ("Inverse Brown Conrady", [0.0] * 5),
    "fisheye": ("equidistant", [-0.01, 0.04, -0.04, 0.007]),
}


@pytest.mark.parametrize(("model", "distortion"), LENSES.values(), ids=LENSES)
def test_projects_as_opencv_does_and_rays_undo_it(model, distortion):
    camera = Camera.from_calibration(1280, 720, K, model, distortion)
    points = np.random.default_rng(0).uniform((-0.9, -0.5, 1), (0.9, 0.5, 1), (500, 3)) * 4
    project = cv2.fisheye.projectPoints if model == "equidistant" else cv2.projectPoints
    expected = project(points[None], np.zeros(3), np.zeros(3), K, np.array(distortion or [0.0] * 5))[0].reshape(-1, 2)
    assert np.abs(camera.project(points) - expected).max() < 0.02
    assert np.abs(camera.rays(expected) - unit(points)).max() < 1e-4


def test_a_fisheye_sees_past_ninety_degrees():
    camera = Camera.from_calibration(
        1280, 720, K * [[0.5], [1], [1]] + [[0, 0, 320], [0] * 3, [0] * 3], "equidistant", [0] * 4
    )
    beside = unit(np.array([1, 0, -0.2]))
    assert camera.contains(camera.project(beside))
    assert camera.rays(camera.project(beside)) == pytest.approx(beside, abs=1e-5)


@pytest.mark.parametrize(("model", "distortion"), LENSES.values(), ids=LENSES)
def test_points_behind_the_camera_land_outside_the_image(model, distortion):
    camera = Camera.from_calibration(1280, 720, K, model, distortion)
    behind = np.random.default_rng(1).normal(size=(300, 3)) * (1, 1, 0) - (0, 0, 2)
    assert not camera.contains(camera.project(np.vstack([behind, (0, 0, -1)]))).any()


def test_another_resolution_gives_the_same_rays():
    camera = Camera.from_calibration(1280, 720, K, *LENSES["barrel"])
    pixels = np.array([[100.0, 50], [900, 600]])
    assert camera.resized(640, 360).rays((pixels + 0.5) / 2 - 0.5) == pytest.approx(camera.rays(pixels))
    with pytest.raises(HpeError, match="1280 x 720"):
        camera.resized(640, 480)


@pytest.mark.parametrize(
    ("matrix", "model", "cause"),
    [
        (K * 0, "", "not calibrated"),
        (K * np.nan, "", "finite"),
        (K / 1000, "", "not in pixels"),
        (K, "omni", "omni"),
        (K.T, "", "row by row"),
    ],
)
def test_a_useless_calibration_is_refused(matrix, model, cause):
    with pytest.raises(HpeError, match=cause):
        Camera.from_calibration(1280, 720, matrix, model, [0.1])
