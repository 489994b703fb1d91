"""What goes into the pipeline."""

import math
from dataclasses import dataclass

import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common.geometry import Pose
from hpe_ros.common.limits import check_image_size
from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.errors import HpeError

# Up in the optical frame, for an image that 0 to 3 clockwise quarter turns would set upright.
_IMAGE_UPS = np.array([(0, -1, 0), (-1, 0, 0), (0, 1, 0), (1, 0, 0)], float)
_IDENTITY = Pose.identity()
SURE_SCORE = 0.6  # a detection below this may be no person


@dataclass(frozen=True)
class Detections:
    """People in one image, in its pixels."""

    boxes: np.ndarray  # (N, 4): left, top, right, bottom
    scores: np.ndarray  # (N,)
    keypoints: np.ndarray  # (N, 17, 3): u, v, confidence

    @staticmethod
    def empty() -> "Detections":
        return Detections(np.zeros((0, 4)), np.zeros(0), np.zeros((0, JOINT_COUNT, 3)))

    @staticmethod
    def joined(parts: "list[Detections]") -> "Detections":
        if len(parts) < 2:
            return parts[0] if parts else Detections.empty()
        return Detections(*map(np.concatenate, zip(*((p.boxes, p.scores, p.keypoints) for p in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: np.ndarray) -> "Detections":
        return Detections(self.boxes[which], self.scores[which], self.keypoints[which])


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
        up = self.up
        if up is None:
            return self.quarter_turns
        agreement = _IMAGE_UPS @ (up @ self.viewpoint.rotation)
        # A camera that looks straight down has no upright.
        return int(agreement.argmax()) if agreement.max() > 0.3 else self.quarter_turns

    @property
    def upright_camera(self) -> Camera:
        """A camera with the size of the image that the detector gets."""
        camera = self.camera
        return Camera.assumed(camera.height, camera.width) if self.turns_to_upright % 2 else camera

    def check(self) -> None:
        image, camera = self.image, self.camera
        if not math.isfinite(self.stamp):
            raise HpeError(f"A frame's stamp must be a finite number of seconds, not {self.stamp}.")
        if image is None and self.detections is None:
            raise HpeError("A frame needs an image or detections.")
        if image is not None:
            if image.dtype != np.uint8 or image.shape != (camera.height, camera.width, 3):
                raise HpeError(
                    f"For this camera the image must be uint8 BGR of shape {(camera.height, camera.width, 3)}, "
                    f"not {image.dtype} of shape {image.shape}."
                )
            check_image_size(camera.width, camera.height)
        if (found := self.detections) and not all(
            np.isfinite(a).all() for a in (found.boxes, found.scores, found.keypoints)
        ):
            raise HpeError("Detections must be finite. Give a hidden joint a confidence of 0.")
        if self.depth is not None:
            check_depth(self.depth, camera)


@dataclass(frozen=True)
class Labels:
    """What a frame's outputs carry in their ROS headers."""

    stamp: int  # nanoseconds
    frame_id: str
    camera_frame: str
    in_fixed_frame: bool


def floor_under(camera: Pose) -> Pose:
    """For a camera whose pose is given with the floor at z = 0."""
    return Pose(np.eye(3), camera.translation * (1, 1, 0))


def check_depth(depth: np.ndarray, camera: Camera) -> None:
    if depth.ndim != 2 or depth.dtype.name not in ("uint16", "float32", "float64"):
        raise HpeError(f"Depth must be one channel of uint16 or float, not {depth.dtype} of shape {depth.shape}.")
    height, width = depth.shape
    if abs(width * camera.height - height * camera.width) >= 0.02 * height * camera.width:
        raise HpeError(
            f"The depth image is {width} x {height} and the colour image {camera.width} x {camera.height}. "
            "Use depth that is aligned to the colour image."
        )
