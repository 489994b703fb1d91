"""What the tracker tells the detector: where to look next."""

from dataclasses import dataclass

import numpy as np

from hpe_ros.camera import Camera


@dataclass(frozen=True)
class Horizon:
    """How the image lies to the floor."""

    camera: Camera
    up: np.ndarray  # in the optical frame
    height: float  # of the camera, metres


@dataclass(frozen=True)
class CameraMotion:
    """What the background says of how the camera has moved since the last image."""

    grey: np.ndarray  # this image, from `images.small_grey`
    transform: np.ndarray | None = None  # (2, 3) from the last grey image to this one; None if it is unknown
    turn: np.ndarray | None = None  # (3, 3) from the last optical frame to this one; None if the pose covers it
    is_cut: bool = False  # this is another scene


@dataclass(frozen=True)
class Focus:
    """What the tracker knows that helps the search."""

    boxes: np.ndarray  # (N, 4) where known people should be
    sigmas: np.ndarray  # (N, 2) pixels
    last_boxes: np.ndarray  # (N, 4) where they were last seen; zeros for clutter, which is not to be carried
    urgent: np.ndarray  # (N,) new or falling, and so in need of a look on every frame
    is_due: np.ndarray  # (N,) for someone lost: whether to look for them in this frame
    unseen_for: np.ndarray  # (N,) seconds
    turned_boxes: np.ndarray  # (M, 4) where someone may be lying
    turns: np.ndarray  # (M,) clockwise quarter turns to look at each with
    elapsed: float | None  # seconds since the last image; None for the first
    min_score: float
    is_still: bool = False  # a single image, which gets the full search
    horizon: Horizon | None = None
    camera_motion: CameraMotion | None = None
    # (rows, columns) over the image: the clockwise quarter turns, with fractions, that set someone standing there
    # upright. None where that is about 0 throughout.
    leans: np.ndarray | None = None
    image_size: tuple[int, int] = (1, 1)  # that `leans` covers

    def lean_at(self, pixels: np.ndarray) -> np.ndarray:
        """`leans` at pixels (..., 2)."""
        if self.leans is None:
            return np.zeros(pixels.shape[:-1])
        counts = np.array(self.leans.shape[::-1])
        cells = (pixels / self.image_size * counts).astype(int).clip(0, counts - 1)
        return np.asarray(self.leans[cells[..., 1], cells[..., 0]])

    def turns_at(self, pixels: np.ndarray) -> np.ndarray:
        """The whole quarter turns, 0 to 3, that come nearest to `lean_at`."""
        return np.asarray(np.round(self.lean_at(pixels)).astype(int) % 4)

    @staticmethod
    def first_image(min_score: float, is_still: bool) -> "Focus":
        boxes, flags = np.zeros((0, 4)), np.zeros(0, bool)
        return Focus(
            boxes,
            np.zeros((0, 2)),
            boxes,
            flags,
            flags,
            np.zeros(0),
            boxes,
            np.zeros(0, int),
            None,
            min_score,
            is_still,
        )

    @staticmethod
    def single_image(min_score: float) -> "Focus":
        return Focus.first_image(min_score, is_still=True)
