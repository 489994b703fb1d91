"""Joins an image with its calibration, transforms and depth. The node and the bag reader both use it."""

from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.camera import ASSUMED_FIELD_OF_VIEW_DEG, Camera
from hpe_ros.common.geometry import length
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame, check_depth
from hpe_ros.messages import image_messages as messages
from hpe_ros.messages.depth_pairing import DepthPairing
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.health import WARN, Fault, Health
from hpe_ros.messages.mount import Mount
from hpe_ros.messages.node_settings import InputSettings
from hpe_ros.messages.transform_tree import TransformTree

_ALIGNED_METRES = 0.005  # between the frames of an image and of depth that is aligned with it
_NAMELESS_FRAME = "camera_optical_frame"


def info_topic_beside(image_topic: str) -> str:
    """By image_transport's rule."""
    base = image_topic.removesuffix("/compressed")
    return base.rpartition("/")[0] + "/camera_info"


class FrameBuilder:
    def __init__(self, settings: InputSettings, health: Health, image_topic: str, info_topic: str) -> None:
        self.settings = settings
        self.tree = TransformTree()
        self.info: Any = None
        self.depths = DepthPairing()
        self._health, self._image_topic, self._info_topic = health, image_topic, info_topic
        self._mount = Mount(settings, self.tree, health, image_topic)
        self._calibration: tuple[tuple, Camera] | None = None
        file = settings.calibration_file
        self._given_camera = Camera.from_file(Path(file).expanduser(), self._rectified) if file else None

    @property
    def _rectified(self) -> bool:
        mode = self.settings.rectification
        return mode == "rectified" or (mode == "auto" and "image_rect" in self._image_topic)

    def has_calibration(self) -> bool:
        return self.info is not None or self._given_camera is not None

    def has_pose(self, message: Any) -> bool:
        return self._mount.is_known(self._frame_of(message))

    def add_transforms(self, message: Any, static: bool, now: float) -> None:
        """`now` is when the TFMessage was received, in seconds."""
        for transform in message.transforms:
            self.tree.add(transform, static, now)

    def awaits_transform(self, message: Any, stamp: int) -> bool:
        return self._mount.awaits_transform(self._frame_of(message), stamp)

    def build(self, message: Any, image: np.ndarray, stamp: int) -> tuple[Frame, OutputHeader]:
        """Raises a Fault for an image that must not be processed."""
        settings, named = self.settings, self._frame_of(message)
        if named == _NAMELESS_FRAME and not (messages.frame_of(message) or settings.camera_frame):
            advice = (
                f"The images have no frame_id, so TF can't place them and outputs are in {named}. "
                "Set it in the driver, or set camera_frame."
            )
            self._health.problem("frame_id", WARN, advice, seconds=2)
        camera = self._camera(image.shape[1], image.shape[0])
        pose, floor = self._mount.poses(named, stamp)
        depth = self._depth(camera, messages.frame_of(message), named, stamp)
        frame = Frame(
            stamp / 1e9, camera, image, depth=depth, pose=pose, floor=floor, quarter_turns=settings.rotation // 90
        )
        optical = self._mount.optical_frame(named)
        frame_id = settings.fixed_frame if pose else optical
        return frame, OutputHeader(stamp, frame_id, optical, pose is not None, self.tree.has_parent(optical))

    def _frame_of(self, message: Any) -> str:
        named = self.settings.camera_frame.lstrip("/") or messages.frame_of(message)
        return named or (self.info and messages.frame_of(self.info)) or _NAMELESS_FRAME

    def _camera(self, width: int, height: int) -> Camera:
        info = self.info
        try:
            camera = self._given_camera or self._camera_of_info()
        except HpeError as error:
            advice = f"No usable CameraInfo on {self._info_topic}. {error} Calibrate the camera, or set camera_info."
            self._health.facts["calibration"] = "none"
            # A calibration that is there but can't be read says that the lens is not the one assumed.
            if self.settings.require_calibration or (info is not None and np.any(info.k)):
                raise Fault("calibration", advice) from error
            assumption = f" Until then a {ASSUMED_FIELD_OF_VIEW_DEG:.0f} degree field of view is assumed."
            self._health.problem("calibration", WARN, advice + assumption)
            return Camera.assumed(width, height)
        try:
            camera = camera.resized(width, height)
        except HpeError as error:
            raise Fault(
                "calibration",
                f"The calibration from {self.settings.calibration_file or self._info_topic} doesn't fit. {error}",
            ) from error
        self._health.facts["calibration"] = "rectified" if self._rectified else camera.model
        self._health.clear("calibration")
        return camera

    def _camera_of_info(self) -> Camera:
        """The same object for as long as the messages say the same."""
        if (info := self.info) is None:
            raise HpeError("None has arrived.")
        key = (self._rectified, info.width, info.height, *info.k, *info.p, *info.d, info.distortion_model)
        key += (info.binning_x, info.binning_y, info.roi.x_offset, info.roi.y_offset, info.roi.width, info.roi.height)
        if not self._calibration or self._calibration[0] != key:
            self._calibration = key, messages.camera_of(info, self._rectified)
        return self._calibration[1]

    def _depth(self, camera: Camera, frame_id: str, camera_frame: str, stamp: int) -> np.ndarray | None:
        """Depth that can't be used is reported, and the frame goes on without it."""
        self._health.facts.pop("depth", None)
        try:
            if (message := self.depths.nearest(stamp)) is None:
                return None
            depth_frame = messages.frame_of(message)
            if depth_frame not in ("", frame_id, camera_frame):
                offset = self.tree.linked(camera_frame, depth_frame) and self.tree.lookup(
                    camera_frame, depth_frame, stamp
                )
                if not offset or length(offset.translation) > _ALIGNED_METRES:
                    raise HpeError(
                        f"It is in {depth_frame}, not {camera_frame}. Use depth that is aligned to the colour image."
                    )
            depth = messages.depth_image(message)
            check_depth(depth, camera)
        except HpeError as error:
            self._health.problem("depth", WARN, f"Depth is not used. {error}", seconds=2)
            return None
        self._health.facts["depth"] = "paired"
        return depth
