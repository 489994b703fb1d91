"""The camera's motion from its images, on a seeded panorama whose views are known."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import Pose
from hpe_ros.detect.upright import detect_upright, turned_image
from hpe_ros.focus import Focus
from hpe_ros.frame import Detections, Frame
from hpe_ros.pipeline import Pipeline
from hpe_ros.track.egomotion import Egomotion
from support.simulation import CAMERA, Detector, body, mount

SMALL = CAMERA.resized(640, 360)
NOBODY = np.zeros((0, 4))


def panorama(seed):
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.uniform(0, 85, (n, 2 * n, 3)), (2000, 1000), interpolation=2) for n in (12, 40, 120)]
    return sum(layers).clip(0, 255).astype(np.uint8)


def view(world, turn, camera=SMALL):
    """The image after the scene has turned by `turn` in the optical frame."""
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    wide = np.array([[SMALL.fx, 0, 1000], [0, SMALL.fy, 500], [0, 0, 1]])
    return cv2.warpPerspective(world, matrix @ turn @ np.linalg.inv(wide), (camera.width, camera.height))


def motion_between(first, second, people=NOBODY, poses=(None, None)):
    egomotion = Egomotion()
    egomotion.update(Frame(0, SMALL, first, pose=poses[0]), NOBODY)
    return egomotion.update(Frame(0.1, SMALL, second, pose=poses[1]), people)


@pytest.mark.parametrize("degrees", [0.3, 2, 9])
@pytest.mark.parametrize("seed", range(3))
def test_a_turn_is_measured(seed, degrees):
    world, axis = panorama(seed), np.random.default_rng(seed).normal(size=3) * (0.5, 1, 0.2)
    turn = Rotation.from_rotvec(np.radians(degrees) * axis / np.linalg.norm(axis))
    found = motion_between(view(world, np.eye(3)), view(world, turn.as_matrix()))
    assert not found.is_cut
    assert np.degrees((Rotation.from_matrix(found.turn) * turn.inv()).magnitude()) < 0.05 + 0.03 * degrees


def test_someone_who_fills_most_of_the_image_is_not_the_camera():
    first = view(panorama(0), np.eye(3))
    second = first.copy()
    second[:, 100:540] = first[:, 94:534]
    found = motion_between(first, second, np.array([(90.0, 0, 545, 360)]))
    assert found.turn is None
    assert found.transform == pytest.approx(np.eye(3)[:2], abs=0.1)


def test_odometry_is_believed_and_a_pose_that_never_changes_is_not():
    world = panorama(0)
    images = view(world, np.eye(3)), view(world, Rotation.from_euler("y", 0.02).as_matrix())
    assert motion_between(*images, poses=(mount(), mount(yaw=1))).turn is None
    assert motion_between(*images, poses=(mount(), mount())).turn is not None


def test_another_scene_is_a_cut_and_other_light_or_a_blank_image_is_not():
    first = view(panorama(0), np.eye(3))
    assert motion_between(first, view(panorama(1), np.eye(3))).is_cut
    assert not motion_between(first, first // 3).is_cut
    assert not motion_between(first, first * 0).is_cut
    assert not motion_between(first * 0, first).is_cut


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_detector_gets_the_motion_of_its_upright_image(turns):
    class Listener:
        def detect(self, image, focus):
            self.motion = focus.camera_motion
            return Detections()

    first, listener = view(panorama(0), np.eye(3)), Listener()
    second = np.roll(first, (3, 5), (0, 1))
    focus = replace(Focus.single_image(0.5), camera_motion=motion_between(first, second))
    detect_upright(listener, Frame(0, SMALL, second, quarter_turns=turns), focus)
    grey = listener.motion.grey
    moved = cv2.warpAffine(
        turned_image(cv2.cvtColor(first, cv2.COLOR_BGR2GRAY), turns), listener.motion.transform, grey.shape[::-1]
    )
    assert cv2.absdiff(moved, grey)[10:-10, 10:-10].mean() < 1


def test_people_keep_their_ids_and_stand_still_while_the_camera_shakes():
    world, pipeline, detector, rng = panorama(0), Pipeline(), Detector(), np.random.default_rng(0)
    bodies = [body(8, y) for y in (-0.8, 0, 0.8)]
    for index in range(30):
        turn = Rotation.from_rotvec(rng.uniform(-1, 1, 3) * (0.02, 0.05, 0.01)).as_matrix()
        found = detector(bodies, mount() @ Pose(turn.T, np.zeros(3)))
        people = pipeline.step(Frame(index / 15, CAMERA, view(world, turn, CAMERA), found))
        assert people.ids.tolist() == [1, 2, 3]
        assert (np.diff(people.positions[:, 0]) < 0).all()
    assert abs(people.velocities[:, :2]).max() < 0.2
