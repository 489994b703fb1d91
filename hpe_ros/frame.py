"""What goes into the pipeline."""

import math
import numbers
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.common.geometry import Pose
from hpe_ros.common.limits import check_image_size
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.errors import HpeError

# Up in the optical frame, for an image that 0 to 3 clockwise quarter turns would set upright.
_IMAGE_UPS = np.array([(0, -1, 0), (-1, 0, 0), (0, 1, 0), (1, 0, 0)], float)
_LEAST_UPRIGHTNESS = 0.3  # a cosine; below it the camera looks straight down, and its image has no upright
_IDENTITY = Pose.identity()
_SHAPE_TOLERANCE = 0.02  # by which an aligned depth image's aspect ratio may differ, as a ratio
_DETECTION_SHAPES = {"boxes": (4,), "scores": (), "keypoints": (JOINT_COUNT, 3)}
SURE_SCORE = 0.6  # a detection below this may be no person


@dataclass(frozen=True, eq=False)
class Detections:
    """N people in one image, in its pixels. Lists will do for the arrays, and `Detections()` is nobody."""

    boxes: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (N, 4): left, top, right, bottom
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (N,) 0 to 1
    keypoints: np.ndarray = field(default_factory=lambda: np.zeros(0))  # (N, 17, 3): u, v, confidence

    def __post_init__(self) -> None:
        for name, row_shape in _DETECTION_SHAPES.items():
            try:
                values = np.asarray(getattr(self, name), float)
            except (TypeError, ValueError) as error:
                raise HpeError(f"The {name} of Detections must be an array of numbers: {error}") from error
            if not values.size:
                values = values.reshape(0, *row_shape)
            if values.ndim == 0 or values.shape[1:] != row_shape:
                wanted = " x ".join(map(str, ("N", *row_shape)))
                raise HpeError(f"The {name} of N Detections must have the shape {wanted}, not {values.shape}.")
            object.__setattr__(self, name, values)
        if not len(self.boxes) == len(self.scores) == len(self.keypoints):
            raise HpeError(
                f"Detections need a row for each person, but have {len(self.boxes)} boxes, "
                f"{len(self.scores)} scores and {len(self.keypoints)} sets of keypoints."
            )

    @staticmethod
    def empty() -> "Detections":
        return Detections()

    @staticmethod
    def joined(parts: "list[Detections]") -> "Detections":
        if len(parts) < 2:
            return parts[0] if parts else Detections()
        return Detections(
            np.concatenate([part.boxes for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.keypoints for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: np.ndarray) -> "Detections":
        part = object.__new__(Detections)  # rows of checked arrays need no check, which takes longer than the copy
        vars(part).update(boxes=self.boxes[which], scores=self.scores[which], keypoints=self.keypoints[which])
        return part


@dataclass(frozen=True)
class Frame:
    """One moment of one camera. It needs an `image`, or `detections` from another detector."""

    stamp: float  # seconds
    camera: Camera
    image: np.ndarray | None = None  # (height, width, 3) uint8, BGR
    detections: Detections | None = None
    depth: np.ndarray | None = None  # aligned with the image: uint16 millimetres or float32 metres
    # The optical frame in a fixed frame with z up. Without it the camera is taken to stand still,
    # and results are in its optical frame.
    pose: Pose | None = None
    # In the same frame as the results: a frame on the floor, with z up, such as the robot's footprint.
    floor: Pose | None = None
    continues: bool = True  # False for a picture that has nothing to do with the one before
    quarter_turns: int = 0  # clockwise, to set the image upright; a `pose` or `floor` overrides it

    @staticmethod
    def from_image(
        image: np.ndarray | str | Path, camera: Camera | None = None, stamp: float = 0.0, **more: Any
    ) -> "Frame":
        """From an image file or a BGR array. A calibration is scaled to the image; without one, a lens is assumed.

        `more` are further fields, such as `pose`.
        """
        if isinstance(image, str | Path):
            try:
                image = images.decode_colour(Path(image).expanduser().read_bytes())
            except (OSError, HpeError) as error:
                raise HpeError(f"Can't read the image {image}: {error}") from error
        _check_image(image)
        height, width = image.shape[:2]
        camera = camera.resized(width, height) if camera else Camera.assumed(width, height)
        return Frame(stamp, camera, image, **more)

    @property
    def viewpoint(self) -> Pose:
        """The optical frame in the frame of the results."""
        return self.pose or _IDENTITY

    @property
    def up(self) -> np.ndarray | None:
        """Against gravity, in the frame of the results, where that is known."""
        if self.pose:
            return _IDENTITY.rotation[2]
        return self.floor.rotation[:, 2] if self.floor else None

    @property
    def image_up(self) -> np.ndarray:
        """The best guess at `up` without a pose."""
        return _IMAGE_UPS[self.quarter_turns]

    @property
    def turns_to_upright(self) -> int:
        """The clockwise quarter turns that set the image upright."""
        up = self.up
        if up is None:
            return self.quarter_turns
        agreement = _IMAGE_UPS @ (up @ self.viewpoint.rotation)
        return int(agreement.argmax()) if agreement.max() > _LEAST_UPRIGHTNESS else self.quarter_turns

    @property
    def upright_camera(self) -> Camera:
        """A camera with the size of the image that the detector gets."""
        camera = self.camera
        return Camera.assumed(camera.height, camera.width) if self.turns_to_upright % 2 else camera

    def check(self) -> None:
        """Raises an HpeError that names the first field which is wrong."""
        camera = self.camera
        if not isinstance(self.stamp, numbers.Real) or not math.isfinite(self.stamp):
            raise HpeError(f"A frame's stamp must be a finite number of seconds, not {str(self.stamp)[:40]}.")
        if not isinstance(camera, Camera):
            raise HpeError(f"A frame's camera must be a Camera, not {type(camera).__name__}.")
        if self.image is None and self.detections is None:
            raise HpeError("A frame needs an image or detections.")
        if self.image is not None:
            _check_image(self.image)
            height, width = self.image.shape[:2]
            if (width, height) != (camera.width, camera.height):
                raise HpeError(
                    f"The image is {width} x {height} pixels, and its camera {camera.width} x {camera.height}."
                )
        if (found := self.detections) is not None:
            if not isinstance(found, Detections):
                raise HpeError(f"A frame's detections must be Detections, not {type(found).__name__}.")
            if not all(np.isfinite(values).all() for values in (found.boxes, found.scores, found.keypoints)):
                raise HpeError("Detections must be finite. Give a hidden joint a confidence of 0.")
        if self.pose is not None:
            _check_pose("pose", self.pose)
        if self.floor is not None:
            _check_pose("floor", self.floor)
        if self.quarter_turns not in range(4):
            raise HpeError(f"A frame's quarter_turns must be 0, 1, 2 or 3, not {self.quarter_turns}.")
        if self.depth is not None:
            check_depth(self.depth, camera)


def floor_under(camera: Pose) -> Pose:
    """For a camera whose pose is given with the floor at z = 0."""
    return Pose(np.eye(3), camera.translation * (1, 1, 0))


def _check_image(image: object) -> None:
    if not isinstance(image, np.ndarray):
        raise HpeError(f"An image must be a NumPy array, not {type(image).__name__}. Frame.from_image reads a file.")
    if image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise HpeError(
            f"An image must be uint8 BGR of shape (height, width, 3), not {image.dtype} of shape {image.shape}."
        )
    check_image_size(image.shape[1], image.shape[0])


def _check_pose(name: str, pose: object) -> None:
    if not isinstance(pose, Pose) or np.shape(pose.rotation) != (3, 3) or np.shape(pose.translation) != (3,):
        raise HpeError(f"A frame's {name} must be a Pose, of a 3 x 3 rotation and a translation of 3 values.")
    if not math.isfinite(pose.rotation.sum() + pose.translation.sum()):
        raise HpeError(f"A frame's {name} must be finite.")


def check_depth(depth: np.ndarray, camera: Camera) -> None:
    """Raises unless `depth` can be a depth image that is aligned with this camera's."""
    if not isinstance(depth, np.ndarray):
        raise HpeError(f"Depth must be a NumPy array, not {type(depth).__name__}.")
    if depth.ndim != 2 or depth.dtype.name not in ("uint16", "float32", "float64"):
        raise HpeError(f"Depth must be one channel of uint16 or float, not {depth.dtype} of shape {depth.shape}.")
    height, width = depth.shape
    if abs(width * camera.height - height * camera.width) >= _SHAPE_TOLERANCE * height * camera.width:
        raise HpeError(
            f"The depth image is {width} x {height} and the colour image {camera.width} x {camera.height}. "
            "Use depth that is aligned to the colour image."
        )
