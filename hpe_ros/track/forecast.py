"""Where in the image each track should be, from its motion in metres and the camera's."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.common.geometry import length
from hpe_ros.frame import Frame
from hpe_ros.track import motion

# The last sighting's pixels are kept relative to an anchor, the middle of the joints that showed. The mid-hip
# won't do: for someone very close it is far outside the image.
STATE = [("anchor", float, 3), ("anchor_pixel", float, 2), ("anchor_range", float)]


@dataclass(frozen=True)
class Forecast:
    boxes: np.ndarray  # (N, 4)
    pixels: np.ndarray  # (N, 17, 2)
    sigmas: np.ndarray  # (N, 2) pixels
    in_view: np.ndarray  # (N,)


def set_anchors(tracks: np.ndarray, frame: Frame, positions: np.ndarray) -> None:
    seen = tracks["seen"]
    tracks["anchor"] = (seen[:, None] @ tracks["pose"])[:, 0] * (tracks["scale"] / seen.sum(1))[:, None]
    tracks["anchor_pixel"], tracks["anchor_range"] = _anchors_in_image(tracks, frame, positions)


def forecast(tracks: np.ndarray, frame: Frame) -> Forecast:
    state, covariance = motion.estimate(tracks)
    pixel, distance = _anchors_in_image(tracks, frame, state[:, :3])
    zoom = (tracks["anchor_range"] / distance).clip(0.3, 3)[:, None, None]
    shift = pixel[:, None] - zoom * tracks["anchor_pixel"][:, None]
    across = frame.viewpoint.rotation[:, :2]
    variances = ((covariance[:, :3, :3] @ across) * across).sum(1)
    # The range's doubt lies along the ray, where it moves no pixel.
    ray = state[:, :3] - frame.viewpoint.translation
    along = (ray[:, None] @ covariance[:, :3, :3] @ ray[..., None])[:, 0] / (ray**2).sum(1, keepdims=True) ** 2
    variances = np.maximum(variances - along * (ray @ across) ** 2, 0.1 * variances)
    return Forecast(
        (tracks["box"].reshape(-1, 2, 2) * zoom + shift).reshape(-1, 4),
        tracks["keypoints"][..., :2] * zoom + shift,
        np.sqrt(variances) * (frame.camera.fx / distance)[:, None],
        frame.camera.contains(pixel),
    )


def _anchors_in_image(tracks: np.ndarray, frame: Frame, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    view = frame.viewpoint
    optical = (positions + tracks["anchor"] - view.translation) @ view.rotation
    return frame.camera.project(optical), np.maximum(length(optical), 0.1)
