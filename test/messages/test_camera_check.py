from itertools import islice
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hpe_ros.frame import Frame
from hpe_ros.io.sources.video import open_video
from hpe_ros.messages.camera_check import CameraCheck
from hpe_ros.messages.health import Fault
from support.covers import COVERS, covered, sensed
from support.simulation import mount


class Found(SimpleNamespace):
    """What the check reads of People."""

    def __init__(self, *boxes, unseen_for=0.0):
        super().__init__(boxes=np.reshape(boxes, (-1, 4)), unseen_for=np.full(len(boxes), unseen_for))

    def __len__(self):
        return len(self.boxes)


NOBODY = Found()


def verdicts(pictures, found=NOBODY, rate=10, pose=lambda _: None, simulated=False):
    check, said = CameraCheck(), []
    for index, picture in enumerate(pictures):
        try:
            frame = Frame.from_image(picture, stamp=index / rate, pose=pose(index / rate))
            said.append("warning" if check.check(frame, found, simulated) else "ok")
        except Fault as fault:
            said.append("frozen" if "same picture" in str(fault) else "blank")
    return said


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def scene(sample_images):
    return cv2.resize(sample_images[45], (442, 248), interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize("cover", COVERS)
@pytest.mark.parametrize("sigma", [0, 3, 10])
def test_a_covered_lens_is_a_fault_through_noise_vignetting_and_compression(scene, rng, cover, sigma):
    picture = covered(scene, cover, rng, sigma)
    compressed = cv2.imdecode(cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_COLOR)
    assert verdicts([picture, compressed, cv2.GaussianBlur(picture, (0, 0), 1)]) == ["blank"] * 3


def test_a_plain_wall_passes_only_while_someone_is_seen_in_front_of_it(rng):
    wall, box = np.full((248, 442, 3), 190.0), (200, 60, 240, 200)
    with_person = wall.copy()
    with_person[65:195, 205:235] = 60
    picture = sensed(with_person, rng)
    assert verdicts([picture], Found(box)) == ["ok"]
    assert verdicts([picture], Found(box, unseen_for=0.3)) == ["blank"]
    assert verdicts([sensed(wall, rng)], Found(box)) == ["blank"]
    assert verdicts([sensed(wall, rng)], simulated=True) == ["warning"]


def test_someone_seen_through_a_gap_does_not_vouch_for_the_rest(scene, rng):
    assert verdicts([covered(scene, "pinhole", rng)], Found((160, 112, 190, 136))) == ["blank"]


def test_a_driver_that_repeats_its_last_buffer_is_frozen_and_recovers(scene, rng):
    live = [sensed(scene, rng) for _ in range(10)]
    said = verdicts(live + live[-1:] * 20 + live[:1])
    assert set(said[:19]) == {"ok"}
    assert said[22:] == ["frozen"] * 8 + ["ok"]


def test_a_codec_that_repeats_a_still_scene_between_keyframes_is_not_frozen(scene, rng):
    keyframes = [sensed(scene, rng) for _ in range(9)]
    assert set(verdicts([picture for picture in keyframes for _ in range(20)], rate=2)) == {"ok"}


def test_a_codec_that_skips_the_still_parts_is_never_an_error(scene):
    passing = [scene.copy() for _ in range(10)]
    for index, picture in enumerate(passing):
        picture[50:200, 30 * index : 30 * index + 40] = 0
    panning = [np.roll(scene, 5 * index, 1) for index in range(10)]
    said = verdicts(passing + panning + panning[-1:] * 140)
    assert set(said[:130]) == {"ok"}
    assert said[-1] == "warning"


def test_one_picture_is_frozen_on_a_robot_that_drives_but_not_at_a_jump_of_its_frame(scene):
    assert verdicts([scene] * 15, pose=lambda time: mount(x=0.3 * time))[-1] == "frozen"
    assert verdicts([scene] * 15, Found((0, 0, 50, 99)), pose=lambda time: mount(x=0.3 * time))[-1] == "warning"
    assert set(verdicts([scene] * 5, rate=0.5, pose=lambda time: mount(x=5 * (time > 3)))) == {"ok"}


def test_real_footage_passes_in_dim_light_too(data, rng):
    for clip in ("clips/empty_kitchen/video.mp4", "clips/close_turn/video.mp4", "falls/s1_fall_13.mp4"):
        pictures = [frame.image for frame in islice(open_video(data / clip, None).frames, 0, 100, 25)]
        dim = [(0.15 * p + rng.normal(0, 2, (*p.shape[:2], 1))).clip(0, 255).astype(np.uint8) for p in pictures]
        assert set(verdicts(pictures + dim)) == {"ok"}, clip
