"""One simulated person, through a detector whose output can be spoiled."""

from functools import cache

import numpy as np

from hpe_ros.frame import Frame, floor_under
from hpe_ros.pipeline import Pipeline
from support.simulation import CAMERA, Detector, mount

_pipeline = cache(Pipeline)


def watched(person, seconds=2.0, pose=None, spoil=None, camera=CAMERA, rate=15.0, sigma=0.015, seed=0):
    """`People` for each frame of `person(time) -> joints`. `spoil(detections, time)` gives what is detected instead."""
    pipeline, detector, pose, frames = _pipeline(), Detector(seed, sigma), pose or mount(), []
    pipeline.reset()
    for time in np.arange(0, seconds, 1 / rate):
        found = detector([person(time)], pose, camera)
        found = spoil(found, time) if spoil else found
        frames.append(pipeline.step(Frame(time, camera, detections=found, pose=pose, floor=floor_under(pose))))
    return frames
