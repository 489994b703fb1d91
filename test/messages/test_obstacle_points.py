import numpy as np
import pytest

from hpe_ros.messages.outputs.obstacle_points import obstacle_points
from support.simulation import body, mount, watch


def in_the_band(scene, camera_height=1.2, floor=True):
    """The points that the collision monitor's sample settings count, as x and y."""
    points = obstacle_points(watch(lambda _: scene, 0.5, mount(height=camera_height), 10, floor)[-1][2], 0.5)
    return points[(points[:, 2] > 0.1) & (points[:, 2] < 0.5), :2]


def count_near(points, place):
    return (np.linalg.norm(points - place, axis=1) < 0.25).sum()


@pytest.mark.parametrize("floor", [True, False])
@pytest.mark.parametrize("camera_height", [0.2, 0.5, 1.2])
@pytest.mark.parametrize("height", [0.85, 1.1, 1.4])
def test_a_near_child_is_covered_with_or_without_a_floor(height, camera_height, floor):
    assert count_near(in_the_band([body(2.5, 0.4, height=height)], camera_height, floor), (2.5, 0.4)) >= 6


@pytest.mark.parametrize(("distance", "floor"), [(4, True), (8, False)], ids=["measured", "too far even as a child"])
def test_no_nearer_reading_is_covered_where_there_is_no_need(distance, floor):
    assert in_the_band([body(distance, 0)], floor=floor)[:, 0].min() > 0.85 * distance - 0.3


@pytest.mark.parametrize("level", [-1.5, 0.8, 1.5])
def test_someone_who_seems_off_the_floor_still_has_points_in_the_band(level):
    assert len(in_the_band([body(9, 0, floor=level)])) > 100
