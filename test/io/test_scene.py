from dataclasses import replace

import numpy as np
import pytest

from hpe_ros.io.drawing import BONE_COLOURS_BGR
from hpe_ros.io.running import steps
from hpe_ros.io.scene import ScenePainter
from hpe_ros.io.sources.opening import open_source
from hpe_ros.io.sources.source_settings import SourceSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.settings import Settings
from support.files_of import write_keypoints


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    source = open_source(str(write_keypoints(tmp_path_factory.mktemp("scene") / "a.jsonl", 5)), SourceSettings(), print)
    return list(steps(source, Pipeline(Settings()), print))[-1].people


def with_newcomer(one, offset):
    two, shifts = one[np.array([0, 0])], np.array([(0, 0, 0), offset])
    return replace(two, joints=two.joints + shifts[:, None], positions=two.positions + shifts)


def skeleton_pixels(picture):
    """Where the bones of the left and the right are: only they, and the green arrow, are so colourful."""
    picture = picture.astype(int)
    assert np.ptp(BONE_COLOURS_BGR, axis=1).max() > 120
    return np.argwhere((np.ptp(picture, axis=2) > 60) & (picture.argmax(2) != 1))


@pytest.mark.parametrize("offset", [(6, 0, 0), (-7, 0, -2), (0, 0, 12), (-8, 0, 14), (3, -4, 0)])
def test_someone_who_enters_is_whole_in_their_first_frame(one, offset):
    painter = ScenePainter(540)
    painter.draw(one)
    two = with_newcomer(one, offset)
    pixels = skeleton_pixels(painter.draw(two))
    settled = skeleton_pixels(ScenePainter(540).draw(two))
    assert pixels.min() > 10 and pixels.max() < 530
    assert (np.ptp(pixels, axis=0) >= 0.9 * np.ptp(settled, axis=0)).all()  # both are there


def test_the_framing_closes_in_smoothly_after_someone_leaves(one):
    painter = ScenePainter(540)
    painter.draw(with_newcomer(one, (6, 0, 0)))
    heights = np.array([np.ptp(skeleton_pixels(painter.draw(one))[:, 0]) for _ in range(45)])
    assert heights[-1] > 1.5 * heights[0]
    assert np.abs(np.diff(heights)).max() < 8
