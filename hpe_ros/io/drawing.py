"""Draws people on the camera's image."""

import cv2
import numpy as np

from hpe_ros.common.skeleton import BONE_SIDES, BONES, SIDE_COLOURS_RGB
from hpe_ros.people import People

BONE_COLOURS_BGR = SIDE_COLOURS_RGB[BONE_SIDES, ::-1]
_FAINT = 0.45  # the brightness of an inferred bone
_MIN_CONFIDENCE = 0.05  # of a keypoint that is drawn
_SUBPIXEL_BITS = 4
_FAR_PIXELS = 1e5  # OpenCV's integers overflow beyond


def draw_overlay(image: np.ndarray, people: People, scale: float = 1.0) -> np.ndarray:
    """A copy of the BGR image, `scale` times its size, with each person's skeleton, id and distance."""
    canvas = image.copy() if scale == 1 else cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    optical = people.in_optical_frame()
    thickness = max(round(canvas.shape[0] / 300), 1)
    for index in range(len(people)):
        keypoints = people.keypoints[index]
        draw_bones(canvas, keypoints[:, :2] * scale, people.seen[index], thickness, keypoints[:, 2] > _MIN_CONFIDENCE)
        text = f"{people.ids[index]}: {np.linalg.norm(optical.positions[index]):.1f} m"
        draw_label(canvas, text, people.boxes[index, :2] * scale)
    return canvas


def draw_bones(
    canvas: np.ndarray, pixels: np.ndarray, seen: np.ndarray, thickness: int, drawn: np.ndarray | None = None
) -> None:
    """One skeleton, from (17, 2) pixels. A bone is faint unless both ends are `seen`, and absent unless `drawn`."""
    colours = BONE_COLOURS_BGR * np.where(seen[BONES].all(1), 1, _FAINT)[:, None]
    for bone, colour in zip(BONES, colours.tolist(), strict=True):
        if drawn is None or drawn[bone].all():
            draw_line(canvas, pixels[bone], colour, thickness)


def draw_line(canvas: np.ndarray, pixels: np.ndarray, colour: list | tuple, thickness: int = 1) -> None:
    """An anti-aliased polyline through `pixels` (N, 2)."""
    points = (pixels.clip(-_FAR_PIXELS, _FAR_PIXELS) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.polylines(canvas, [points], False, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)


def draw_label(canvas: np.ndarray, text: str, corner: np.ndarray) -> None:
    """Above and to the right of `corner`, on a dark plate."""
    size = max(canvas.shape[0] / 1100, 0.35)
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    lowest = (0, height + below + 2)
    highest = (max(canvas.shape[1] - width, 0), canvas.shape[0])
    x, y = np.clip(corner, lowest, highest).astype(int).tolist()
    cv2.rectangle(canvas, (x, y - height - below - 2), (x + width + 2, y), (30, 30, 30), -1)
    cv2.putText(canvas, text, (x + 1, y - below), cv2.FONT_HERSHEY_SIMPLEX, size, (255, 255, 255), 1, cv2.LINE_AA)
