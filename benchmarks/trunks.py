"""Times the SelecSLS trunks beside ResNet-50 on OpenVINO, and a trained network on 1 and on 50 people.

    python benchmarks/trunks.py [TRAINED.onnx CLIP.mp4]

It needs torchvision for ResNet-50. Weights are random, which changes no time.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torchvision

from hpe_ros.detect.loading import load_detector
from hpe_ros.focus import Focus
from hpe_ros.frame import Frame
from hpe_ros.io.sources.video import open_video
from hpe_ros.runtime.cpu import CpuModel
from hpe_ros.settings import Settings
from hpe_ros.train.exporting import to_onnx
from hpe_ros.train.selecsls import SIZES, Trunk

SHAPE = (1, 3, 576, 768)


def milliseconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(40):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return 1000 * float(np.median(times))


def time_trunk(name: str, trunk: torch.nn.Module, outputs: int) -> None:
    graph = to_onnx(trunk, (torch.zeros(SHAPE),), ["image"], [f"features{index}" for index in range(outputs)])
    model, image = CpuModel(graph.SerializeToString(), "fast", 0), np.zeros(SHAPE, np.float32)
    weights = sum(parameter.numel() for parameter in trunk.parameters()) / 1e6
    print(f"{name}: {weights:.1f} M weights, {milliseconds(lambda: model.run(image)):.1f} ms")


def time_crowds(model: str, clip: Path) -> None:
    """The clearest person of the clip's first frame, pasted onto its background."""
    first, detector, focus = (
        next(open_video(clip, None).frames),
        load_detector(Settings(model), print),
        Focus.single_image(0.5),
    )
    assert isinstance(first, Frame) and first.image is not None
    left, top, right, bottom = (detector.detect(first.image, focus).boxes[0] + (-8, -6, 8, 6)).astype(int)
    person = first.image[top:bottom, left:right]
    for count in (1, 50):
        image = np.full_like(first.image, person[0, 0])
        for index in range(count):
            y, x = index // 10 * image.shape[0] // 5, index % 10 * image.shape[1] // 10
            image[y : y + person.shape[0], x : x + person.shape[1]] = person
        found = (detector.detect(image, focus).scores > 0.3).sum()
        print(f"{count} people, {found} found: {milliseconds(partial(detector.detect, image, focus)):.1f} ms")


if __name__ == "__main__":
    for size in SIZES:
        time_trunk(f"SelecSLS {size}", Trunk(size), 3)
    time_trunk("ResNet-50", torch.nn.Sequential(*list(torchvision.models.resnet50().children())[:-2]), 1)
    if len(sys.argv) == 3:
        time_crowds(sys.argv[1], Path(sys.argv[2]))
