"""Networks know upright people, so the image of a camera on its side is turned for them."""

from dataclasses import replace

import cv2
import numpy as np

from hpe_ros.detect.detector import Detector
from hpe_ros.focus import CameraMotion, Focus, Horizon
from hpe_ros.frame import Detections, Frame
from hpe_ros.looks import Findings, looks_behind

_ROTATIONS = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
_LEAN_GRID = (np.mgrid[:16, :16][::-1].transpose(1, 2, 0) + 0.5) / 16  # as shares of the width and the height
_LEAST_LEAN = 0.6  # quarter turns; networks cope with less


def detect_upright(detector: Detector, frame: Frame, focus: Focus) -> Detections:
    """Runs the detector on the upright image. `focus` and the result are in pixels of the image as it came."""
    assert frame.image is not None
    turns = frame.turns_to_upright
    upright = frame.upright_camera
    focus = replace(focus, leans=_leans(frame, turns), image_size=(upright.width, upright.height))
    if not turns:
        return detector.detect(frame.image, replace(focus, horizon=_horizon(frame)))
    image = turned_image(frame.image, turns)
    size = frame.camera.width, frame.camera.height
    focus = replace(
        focus,
        boxes=turned_boxes(focus.boxes, turns, *size),
        last_boxes=turned_boxes(focus.last_boxes, turns, *size),
        sigmas=focus.sigmas[:, ::-1] if turns % 2 else focus.sigmas,
        turned_boxes=turned_boxes(focus.turned_boxes, turns, *size),
        camera_motion=focus.camera_motion and _turned_motion(focus.camera_motion, turns),
    )
    found = detector.detect(image, focus)
    height, width = image.shape[:2]
    keypoints = found.keypoints.copy()
    keypoints[..., :2] = turned_points(keypoints[..., :2], -turns, width, height)
    looks = looks_behind(found)
    looks = replace(
        looks,
        areas=turned_boxes(looks.areas, -turns, width, height),
        turns=(looks.turns + turns) % 4,
        boxes=turned_boxes(looks.boxes, -turns, width, height),
    )
    return Findings(turned_boxes(found.boxes, -turns, width, height), found.scores, keypoints, looks=looks)


def turned_image(image: np.ndarray, turns: int) -> np.ndarray:
    """The image after clockwise quarter turns."""
    return cv2.rotate(image, _ROTATIONS[turns % 4]) if turns % 4 else image


def turned_points(points: np.ndarray, turns: int, width: int, height: int) -> np.ndarray:
    """Where pixels (..., 2) of a `width` by `height` image land after clockwise quarter turns."""
    for _ in range(turns % 4):
        points = np.stack([height - 1 - points[..., 1], points[..., 0]], -1)
        width, height = height, width
    return points


def turned_boxes(boxes: np.ndarray, turns: int, width: int, height: int) -> np.ndarray:
    """As `turned_points`, for boxes (N, 4)."""
    return np.sort(turned_points(boxes.reshape(-1, 2, 2), turns, width, height), 1).reshape(-1, 4)


def _turned_motion(motion: CameraMotion, turns: int) -> CameraMotion:
    transform = motion.transform
    if transform is not None:
        corners = np.eye(3)[:, :2]
        pairs = turned_points(
            np.stack([corners, corners @ transform[:, :2].T + transform[:, 2]]), turns, *motion.grey.shape[::-1]
        )
        transform = cv2.getAffineTransform(*pairs.astype(np.float32))
    return replace(motion, grey=turned_image(motion.grey, turns), transform=transform)


def _leans(frame: Frame, turns: int) -> np.ndarray | None:
    """`Focus.leans` for the image after its `turns`, from where a step upward moves each pixel."""
    if frame.up is None:
        return None
    camera = frame.camera
    pixels = _LEAN_GRID * (camera.width, camera.height)
    rays = camera.rays(pixels)
    steps = camera.project(rays + 0.01 * frame.up @ frame.viewpoint.rotation) - camera.project(rays)
    leans = np.arctan2(-steps[..., 0], -steps[..., 1]) / (np.pi / 2)
    leans = np.rot90((leans - turns + 2) % 4 - 2, -turns)
    return leans if abs(leans).max() > _LEAST_LEAN else None


def _horizon(frame: Frame) -> Horizon | None:
    if not (frame.floor and frame.camera.calibrated):
        return None
    up = frame.floor.rotation[:, 2]
    height = float((frame.viewpoint.translation - frame.floor.translation) @ up)
    return Horizon(frame.camera, up @ frame.viewpoint.rotation, height)
