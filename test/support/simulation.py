"""Synthetic people and cameras. The bodies here are posed by hand, and share nothing with the lifter's training."""

import numpy as np
from scipy.spatial.transform import Rotation

from hpe_ros.camera import Camera
from hpe_ros.common import boxes
from hpe_ros.common import skeleton as sk
from hpe_ros.common.geometry import Pose, unit
from hpe_ros.frame import Detections, Frame, floor_under
from hpe_ros.pipeline import Pipeline

CAMERA = Camera(1280, 720, 900.0, 900.0, 639.5, 359.5)
OPTICAL = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])  # of a camera that looks along x
DOWN = (0, 0, -1)
HANGING = ((0, 0.12, -1), (0.2, 0.05, -1))  # a left arm's two bones: forward, outward, up


def mount(x=0.0, y=0.0, height=1.2, yaw=0.0, pitch=0.0):
    """Angles in degrees; a positive pitch looks down."""
    turn = Rotation.from_euler("ZY", (yaw, pitch), degrees=True).as_matrix()
    return Pose(turn @ OPTICAL, np.array([x, y, height], float))


def body(x, y, heading=180.0, height=1.72, stride=None, left=HANGING, right=HANGING, legs=None, lean=0.0, floor=0.0):
    """17 joints with the lowest resting on `floor`. `stride` is a walk's phase, and `lean` tips it forward."""
    joints = np.zeros((17, 3))
    for side, (sign, arm) in enumerate(((1, left), (-1, right))):
        swing = 0.0 if stride is None else 0.42 * np.sin(stride + np.pi * side)
        lift = 0.0 if stride is None else 0.7 * max(np.cos(stride + np.pi * side), 0)
        leg = legs or ((np.sin(swing), 0.02, -np.cos(swing)), (np.sin(swing - lift - 0.05), 0, -np.cos(swing - lift)))
        arm = np.add(arm, (-0.7 * swing, 0, 0)) if arm is HANGING else arm
        for first, root, bones, lengths in (
            (5, (0, 0.175, 0.51), arm, (0.29, 0.25)),
            (11, (0, 0.11, 0), leg, (0.41, 0.405)),
        ):
            chain = np.cumsum([root, *(unit(np.array(bones, float)) * np.array(lengths)[:, None])], 0)
            joints[first + side : first + 6 : 2] = chain * (1, sign, 1)
    joints[sk.FACE] = sk.FACE_SHAPE * 0.15 + (0.02, 0, 0.695)
    joints = Rotation.from_euler("ZY", (heading, lean), degrees=True).apply(joints * height / 1.72)
    return joints + (x, y, floor - (joints[:, 2] - sk.CLEARANCES * height / 1.72).min())


def walker(start, velocity, time, **more):
    speed = np.hypot(*velocity)
    heading = np.degrees(np.arctan2(velocity[1], velocity[0]))
    return body(*(np.array(start) + time * np.array(velocity)), heading, stride=4.6 * speed * time, **more)


def hips(joints):
    return sk.midpoint(joints, sk.HIPS)


class Detector:
    """Projects bodies, with noise of `sigma` metres that is half new in each frame and half slow."""

    def __init__(self, seed=0, sigma=0.015):
        self._rng, self._sigma = np.random.default_rng(seed), sigma
        self._slow = self._rng.normal(size=(200, 17, 2))

    def __call__(self, bodies, pose, camera=CAMERA):
        optical = pose.inverse().apply(np.reshape(bodies, (-1, 17, 3)))
        self._slow = 0.9 * self._slow + 0.436 * self._rng.normal(size=self._slow.shape)
        noise = 0.707 * self._sigma * (self._slow[: len(optical)] + self._rng.normal(size=(len(optical), 17, 2)))
        pixels = camera.project(optical + np.pad(noise, ((0, 0), (0, 0), (0, 1))))
        confidence = 0.9 * camera.contains(pixels, 2)
        ears = sk.midpoint(optical, sk.EARS)
        facing = (unit(optical[:, sk.FACE] - ears[:, None]) * -unit(ears)[:, None]).sum(2)
        confidence[:, sk.FACE] *= facing > -0.4
        keypoints = np.concatenate([pixels, confidence[..., None]], 2)[confidence.any(1)]
        return Detections(boxes.around(keypoints), np.full(len(keypoints), 0.9), keypoints)


def watch(scene, seconds, pose=None, rate=30.0, floor=True, seed=0, sigma=0.015, camera=CAMERA, told=None, depth=None):
    """Runs `scene(t) -> bodies` through the pipeline. Returns (t, bodies, people) for each frame.

    `pose` is a Pose or a function of time. `told` is the pose that the pipeline is given, if that differs.
    """
    pipeline, detector, frames = Pipeline(), Detector(seed, sigma), []
    for time in np.arange(0, seconds, 1 / rate):
        here = pose(time) if callable(pose) else pose or mount()
        bodies, given = scene(time), told or here
        frame = Frame(
            time, camera, detections=detector(bodies, here, camera), pose=given,
            floor=floor_under(given) if floor else None, depth=depth and depth(time, bodies, here),
        )  # fmt: skip
        frames.append((time, bodies, pipeline.step(frame)))
    return frames


def range_errors(frames, camera=(0, 0, 1.2), after=0.0):
    """Of the first person, as a ratio."""
    pairs = [(people.positions[0], hips(bodies[0])) for time, bodies, people in frames if time >= after and len(people)]
    found, true = np.linalg.norm(np.array(pairs) - camera, axis=2).T
    return found / true - 1


def capsule_depth(bodies, pose, camera, wall=8.0):
    """A depth image in metres of bodies drawn as chains of balls, before a wall."""
    depth = np.full((camera.height, camera.width), wall, np.float32)
    for joints in pose.inverse().apply(np.reshape(bodies, (-1, 17, 3))):
        chest, head = sk.midpoint(joints, sk.SHOULDERS), sk.midpoint(joints, sk.EARS)
        parts = [
            (joints[a], joints[a + 2], r)
            for pair, r in ((5, 0.045), (7, 0.035), (11, 0.075), (13, 0.05))
            for a in (pair, pair + 1)
        ]
        parts += [
            (hips(joints), chest, 0.12),
            (head, head, 0.1),
            (joints[5], joints[11], 0.07),
            (joints[6], joints[12], 0.07),
        ]
        for start, end, radius in parts:
            for centre in np.linspace(start, end, 12):
                (u, v), reach = camera.project(centre), camera.fx * radius / max(centre[2], 0.2)
                rows, columns = (
                    np.arange(max(int(c - reach), 0), min(int(c + reach) + 2, n))
                    for c, n in ((v, camera.height), (u, camera.width))
                )
                bulge = 1 - ((rows[:, None] - v) ** 2 + (columns - u) ** 2) / reach**2
                patch = np.ix_(rows, columns)
                depth[patch] = np.minimum(
                    depth[patch], np.where(bulge > 0, centre[2] - radius * np.sqrt(abs(bulge)), np.inf)
                )
    return depth
