"""Compares a new engine with the CPU, on drawn figures. Pose networks have lost their accuracy in FP16."""

import cv2
import numpy as np

from hpe_ros.common import boxes
from hpe_ros.detect.mosaic import Page, PageNetwork, Rectangle, View

_CLEAR_SCORE = 0.25
_SCORE_TOLERANCE = 0.05
_JOINT_TOLERANCE = 0.02  # the median, as a share of the person's size

_COLOURS = {"skin": (130, 160, 215), "dark": (25, 30, 40), "lips": (80, 80, 160), "trousers": (95, 60, 45)}
# Strokes of one figure that is 100 units tall: its points, its width, and which colour it takes.
_STROKES = [
    ([(-5, 52), (-7, 73), (-8, 94)], 8, "trousers"), ([(5, 52), (8, 73), (11, 94)], 8, "trousers"),
    ([(-8, 97), (-11, 98)], 5, "dark"), ([(11, 97), (14, 98)], 5, "dark"),
    ([(0, 12), (0, 19)], 5, "skin"), ([(-3, 24), (-2, 46)], 14, "shirt"), ([(3, 24), (2, 46)], 14, "shirt"),
    ([(-15, 35), (-17, 50)], 4, "skin"), ([(17, 34), (23, 46)], 4, "skin"),
    ([(-10, 21), (-15, 34)], 6, "shirt"), ([(10, 21), (17, 33)], 6, "shirt"),
    ([(0, 5), (0, 6)], 11, "dark"), ([(0, 8), (0, 10)], 9, "skin"),
    ([(-2, 7.5), (-1.6, 7.5)], 0.8, "dark"), ([(2, 7.5), (1.6, 7.5)], 0.8, "dark"),
    ([(-1, 12), (1, 12)], 0.6, "lips"),
]  # fmt: skip


def probe_image(width: int, height: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    image = np.linspace((215, 200, 185), (105, 125, 120), height)[:, None].repeat(width, 1).astype(np.uint8)
    for across, size, shirt in ((0.22, 0.8, (50, 50, 180)), (0.58, 0.5, (160, 90, 40)), (0.85, 0.3, (60, 140, 60))):
        unit, colours = size * height / 100, _COLOURS | {"shirt": shirt}
        for points, thickness, colour in _STROKES:
            pixels = (np.array(points) * unit + (across * width, (0.55 - size / 2) * height)).astype(np.int32)
            cv2.polylines(image, [pixels], False, colours[colour], max(round(thickness * unit), 1), cv2.LINE_AA)
    return cv2.GaussianBlur((image + rng.normal(0, 8, (height, width, 1))).clip(0, 255).astype(np.uint8), (0, 0), 1.2)


def disagreement(engine: PageNetwork, reference: PageNetwork, need_people: bool) -> str | None:
    """How the engine differs from the reference, or None. With `need_people`, two empty answers prove too little."""
    assert engine.fixed_size
    whole = Rectangle(0, 0, *engine.fixed_size)
    image, page = probe_image(*engine.fixed_size), Page(*engine.fixed_size, [View(whole, whole)])
    found, expected = engine.read(image, [page])[0], reference.read(image, [page])[0]
    if not np.isfinite(found[found[:, 4] > 0.01]).all() or not np.isfinite(found[:, 4]).all():
        return "it gives values that are not finite"
    if need_people and not (expected[:, 4] > _CLEAR_SCORE).any():
        return "the model sees nobody in the test picture, so there is nothing to compare"
    for one, other in ((expected, found), (found, expected)):
        for person in one[one[:, 4] > _CLEAR_SCORE]:
            alike = boxes.overlaps(person[None, :4], other[:, :4])[0] * (
                abs(other[:, 4] - person[4]) < _SCORE_TOLERANCE
            )
            if alike.max(initial=0) < 0.8:
                return f"only one of them finds a person with a score of {person[4]:.2f}"
            apart = np.median(np.linalg.norm((other[alike.argmax()] - person)[5:].reshape(-1, 3)[:, :2], axis=1))
            if apart > _JOINT_TOLERANCE * boxes.sizes(person[:4]).max():
                return f"joints are {apart:.1f} pixels apart"
    return None
