import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common.geometry import Pose, cross, level_basis, quaternions, unit
from support.simulation import body, mount, walker, watch


@pytest.mark.parametrize("seed", range(5))
def test_poses_compose_and_invert(seed):
    rng = np.random.default_rng(seed)
    a, b = (Pose.from_quaternion(rng.normal(size=3), rng.normal(size=4)) for _ in range(2))
    points = rng.normal(size=(9, 3))
    assert (a @ b).apply(points) == pytest.approx(a.apply(b.apply(points)))
    assert a.inverse().apply(a.apply(points)) == pytest.approx(points)
    assert Rotation.from_quat(quaternions(a.rotation)).as_matrix() == pytest.approx(a.rotation)
    assert cross(points, points[::-1]) == pytest.approx(np.cross(points, points[::-1]))


def test_quaternions_are_scipys_also_for_half_turns():
    axes = unit(np.r_[np.eye(3), np.random.default_rng(0).normal(size=(200, 3))])
    turns = Rotation.from_rotvec(np.r_[axes * np.pi, axes * np.linspace(0, np.pi, len(axes))[:, None]])
    assert abs((quaternions(turns.as_matrix()) * turns.as_quat()).sum(1)) == pytest.approx(1)
    assert quaternions(np.zeros((0, 5, 3, 3))).shape == (0, 5, 4)


@pytest.mark.parametrize("up", [(0, 0, 1), (0, -1, 0), (1, 0, 0), (0.1, -0.9, -0.3)])
def test_a_level_basis_is_a_rotation(up):
    basis = level_basis(unit(np.array(up, float)))
    assert basis.T @ basis == pytest.approx(np.eye(3))
    assert np.linalg.det(basis) == pytest.approx(1)


def test_results_do_not_depend_on_where_the_fixed_frame_is():
    """Far from the origin too, as on a map in UTM coordinates."""
    shift = Pose(Rotation.from_euler("z", 2.0).as_matrix(), np.array([5e5, 4e6, 0]))

    def scene(time):
        return [walker((6, -2), (0, 1.2), time), body(4, 1)]

    here = watch(scene, 1)[-1][2].in_optical_frame()
    there = watch(lambda time: shift.apply(np.array(scene(time))), 1, shift @ mount())[-1][2].in_optical_frame()
    assert there.joints == pytest.approx(here.joints, abs=0.03)
    assert there.velocities == pytest.approx(here.velocities, abs=0.05)
    assert there.covariances == pytest.approx(here.covariances, abs=0.02)
