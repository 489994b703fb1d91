import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import length
from hpe_ros.common.links import ANGLE_NAMES, BODY, HINGES, LINK_NAMES
from hpe_ros.fit import kinematics
from hpe_ros.fit.link_frames import PARENTS, link_frames
from support.simulation import body, hips, walker, watch

UP = np.array([0.0, 0, 1])


def fitted(poses):
    tracks = kinematics.SkeletonState.zeros(len(poses))
    kinematics.fit(tracks, poses - hips(poses)[:, None], np.full(poses.shape[:2], 0.05), np.full(len(poses), 0.1), UP)
    return tracks


def random_poses(seed, noise):
    rng = np.random.default_rng(seed)
    return np.array([body(0, 0, rng.uniform(0, 360), stride=rng.uniform(0, 7)) for _ in range(200)]) + rng.normal(
        0, noise, (200, 17, 3)
    )


@pytest.mark.parametrize("noise", [0.02, 0.2, 2.0])
def test_any_pose_gives_true_rotations_and_angles_within_their_limits(noise):
    tracks = fitted(random_poses(0, noise))
    rotations = tracks.rotations
    assert np.abs(rotations @ rotations.swapaxes(-1, -2) - np.eye(3)).max() < 1e-6
    assert (np.linalg.det(rotations) > 0).all()
    lowest, highest = np.array([hinge.limits for hinge in HINGES]).T
    assert ((tracks.angles >= lowest - 1e-9) & (tracks.angles <= highest + 1e-9)).all()


@pytest.mark.parametrize("noise", [0.02, 0.3])
def test_turning_each_joint_by_its_angle_gives_the_links_rotations(noise):
    tracks = fitted(random_poses(1, noise))
    links = dict(zip(LINK_NAMES, tracks.rotations.swapaxes(0, 1), strict=True))
    turned = {"body": links["body"], "torso": links["torso"]}
    for hinge, angles in zip(HINGES, tracks.angles.T, strict=True):
        turned[hinge.child] = turned[hinge.parent] @ Rotation.from_rotvec(angles[:, None] * hinge.axis).as_matrix()
    turned["head"] = turned["p_head"]
    for name in turned.keys() & links.keys():
        assert np.abs(turned[name] - links[name]).max() < 1e-5, name


def test_a_possible_pose_is_left_as_it_is_and_its_angles_have_the_right_signs():
    sitting = body(0, 0, 0, left=((0, 1, 0), (0, 0, 1)), right=((0, 0.1, -1), (1, 0, 0)), legs=((1, 0, 0), (0, 0, -1)))
    tracks = fitted(sitting[None])
    assert length(tracks.joints[0] - sitting + hips(sitting)).max() < 0.015
    angles = dict(zip(ANGLE_NAMES, np.degrees(tracks.angles[0]), strict=True))
    expected = {
        "l_p_shoulder": 90,
        "l_elbow": 90,
        "r_elbow": 90,
        "l_r_hip": 90,
        "r_r_hip": 90,
        "l_knee": -90,
        "waist": 0,
    }
    assert {name: angles[name] for name in expected} == pytest.approx(expected, abs=3)
    assert tracks.rotations[0, BODY] == pytest.approx(np.eye(3), abs=0.02)


def test_a_knee_cannot_bend_forward():
    tracks = fitted(body(0, 0, 0, legs=((0, 0, -1), (0.5, 0.01, -1)))[None])
    assert tracks.joints[0, sk.ANKLES, 0].max() < 0.1


def test_bones_keep_their_length_and_link_frames_end_at_the_joints():
    frames = [
        people for time, _, people in watch(lambda time: [walker((5, -2), (0.3, 1), time)], 4, sigma=0.025) if time > 2
    ]
    joints = np.array([people.joints[0] / people.heights[0] for people in frames])
    lengths = length(joints[:, [7, 8, 9, 10, 13, 14, 15, 16]] - joints[:, [5, 6, 7, 8, 11, 12, 13, 14]])
    assert (lengths.std(0) / lengths.mean(0)).max() < 0.01

    people = frames[-1]
    placed = {"body": (people.positions[0], people.rotations[0, BODY])}
    edges = dict(zip(PARENTS, zip(*(part[0] for part in link_frames(people)), strict=True), strict=True))

    def place(name):
        if name not in placed:
            origin, turn = place(PARENTS[name])
            placed[name] = origin + turn @ edges[name][0], turn @ edges[name][1]
        return placed[name]

    assert place("l_wrist")[0] == pytest.approx(people.joints[0, sk.LEFT_WRIST])
    assert place("r_ankle")[0] == pytest.approx(people.joints[0, sk.RIGHT_ANKLE])
    assert edges["l_elbow"][0][:2] == pytest.approx(0, abs=1e-9)


def test_a_still_person_does_not_jitter():
    """The detector's joints move by about 21 mm from frame to frame."""
    poses = np.array(
        [people.joints[0] - people.positions for time, _, people in watch(lambda _: [body(4, 0)], 4) if time > 1]
    )
    jitter = length(np.diff(poses[:, sk.LIMB_JOINTS], axis=0)).mean()
    print(f"jitter: {1000 * jitter:.1f} mm a frame")
    assert jitter < 0.005


def test_a_fast_arm_does_not_lag():
    def waving(time):
        return [body(4, 0, right=((0.1, 1, 0.2), (0.1, 0.9 * np.sin(2 * np.pi * 2 * time), 1)))]

    frames = watch(waving, 4)[30:]
    times, true, found = np.array(
        [(t, b[0][sk.RIGHT_WRIST, 1], p.joints[0, sk.RIGHT_WRIST, 1]) for t, b, p in frames]
    ).T
    response = (found @ np.exp(-4j * np.pi * times)) / (true @ np.exp(-4j * np.pi * times))
    lag = -np.angle(response) / (4 * np.pi)
    print(f"at 2 Hz: lag {1000 * lag:.0f} ms, amplitude {abs(response):.2f}")
    assert lag < 1 / 30
    assert abs(response) > 0.75
