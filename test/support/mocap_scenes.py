"""Motion capture, seen by random cameras through a noisy detector and the whole 3D pipeline."""

import csv
from functools import cache

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import skeleton as sk
from hpe_ros.frame import Frame, floor_under
from hpe_ros.pipeline import Pipeline
from hpe_ros.train.bodies import build_bodies
from hpe_ros.train.mocap import Mocap
from hpe_ros.train.randomness import Randomness
from support.simulation import Detector, mount

WIDE_CAMERA = Camera(1920, 1080, 800.0, 800.0, 959.5, 539.5)
RATE = 15.0
NOISE = 0.02  # metres along each axis; OpenPose's joints on Shelf are about that far off

load = cache(Mocap.load)


def described(data, held_out=True):
    """(index, description) of CMU's clips."""
    mocap = load(data / "mocap/cmu.npz")
    with (data / "mocap/cmu_descriptions.csv").open() as file:
        texts = {row["name"]: row["description"].lower() for row in csv.DictReader(file)}
    return [(i, texts.get(name, "")) for i, name in enumerate(mocap.names) if held_out in (None, mocap.held_out[i])]


def joints_of(mocap, clip, source_rate, most_seconds=30.0):
    """The clip at RATE, on a body of the standard height, with its lowest point on the floor."""
    times = np.arange(0, min((mocap.lengths[clip] - 1) / source_rate, most_seconds) + 1e-6, 1 / RATE)[None]
    clips = np.array([clip])
    joints = build_bodies(
        mocap.resample(mocap.directions, clips, times * source_rate), Randomness(np.random.default_rng(clip), times)
    )[0]
    joints = joints + mocap.resample(mocap.hips, clips, times * source_rate)[0][:, None]
    return joints - (0, 0, np.percentile((joints[..., 2] - sk.CLEARANCES).min(1), 10))


def observed(joints, seed, pipeline=None):
    """The people in each frame, from a camera 3 to 6 m beyond the motion and 0.5 to 2.2 m high."""
    rng, path = np.random.default_rng(seed), sk.midpoint(joints, sk.HIPS)[:, :2]
    middle = (path.min(0) + path.max(0)) / 2
    distance, yaw, height = (
        rng.uniform(3, 6) + 0.5 * np.linalg.norm(path - middle, axis=1).max(),
        rng.uniform(0, 360),
        rng.uniform(0.5, 2.2),
    )
    place = middle - distance * np.array([np.cos(np.radians(yaw)), np.sin(np.radians(yaw))])
    pose, detector = mount(*place, height, yaw, np.degrees(np.arctan2(height - 0.9, distance))), Detector(seed, NOISE)
    pipeline = pipeline or Pipeline()
    pipeline.reset()
    return [
        pipeline.step(
            Frame(
                index / RATE,
                WIDE_CAMERA,
                detections=detector(body, pose, WIDE_CAMERA),
                pose=pose,
                floor=floor_under(pose),
            )
        )
        for index, body in enumerate(joints)
    ]
