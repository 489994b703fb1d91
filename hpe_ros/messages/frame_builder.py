"""Joins an image with its calibration, transforms and depth. The node and the bag reader both use it."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from hpe_ros.camera import ASSUMED_FIELD_OF_VIEW_DEG, Camera
from hpe_ros.common.geometry import Pose, length
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame, check_depth, floor_under
from hpe_ros.messages import image_messages as messages
from hpe_ros.messages.header import OutputHeader
from hpe_ros.messages.health import WARN, Fault, Health
from hpe_ros.messages.node_settings import InputSettings
from hpe_ros.messages.transform_tree import NotYet, TransformTree

DEPTH_TOLERANCE = 20_000_000  # nanoseconds between an image and its depth
_DEPTHS_KEPT = 16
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
        self.depths: deque[Any] = deque(maxlen=_DEPTHS_KEPT)
        self._health, self._image_topic, self._info_topic = health, image_topic, info_topic
        self._was_linked: set[str] = set()
        self._calibration: tuple[tuple, Camera] | None = None
        file, pose = (
            Path(name).expanduser() if name else None for name in (settings.calibration_file, settings.camera_pose)
        )
        self._given_camera = Camera.from_file(file, self._rectified) if file else None
        self._given_pose = Pose.from_file(pose) if pose else None

    @property
    def _rectified(self) -> bool:
        mode = self.settings.rectification
        return mode == "rectified" or (mode == "auto" and "image_rect" in self._image_topic)

    def has_calibration(self) -> bool:
        return self.info is not None or self._given_camera is not None

    def has_pose(self, message: Any) -> bool:
        return self._given_pose is not None or self.tree.linked(self.settings.fixed_frame, self.camera_frame(message))

    def add_transforms(self, message: Any, static: bool) -> None:
        for transform in message.transforms:
            self.tree.add(transform, static)

    def camera_frame(self, message: Any) -> str:
        return messages.frame_of(message) or (self.info and messages.frame_of(self.info)) or _NAMELESS_FRAME

    def awaits_transform(self, message: Any, stamp: int) -> bool:
        try:
            self._poses(self.camera_frame(message), stamp)
        except HpeError as error:
            return isinstance(error, NotYet)
        return False

    def awaits_depth(self, stamp: int) -> bool:
        return bool(self.depths) and 0 < stamp - DEPTH_TOLERANCE - messages.stamp_of(self.depths[-1]) < 10**9

    def build(self, message: Any, image: np.ndarray, stamp: int) -> tuple[Frame, OutputHeader]:
        settings, camera_frame = self.settings, self.camera_frame(message)
        if camera_frame == _NAMELESS_FRAME and not messages.frame_of(message):
            advice = (
                f"The images have no frame_id, so TF can't place them and outputs are in {camera_frame}. "
                "Set it in the driver."
            )
            self._health.problem("frame_id", WARN, advice, seconds=2)
        camera = self._camera(image.shape[1], image.shape[0])
        try:
            pose, floor = self._poses(camera_frame, stamp)
        except HpeError as error:
            raise Fault(
                "tf", f"{error} Is odometry running, and on the same clock as the camera (use_sim_time)?"
            ) from error
        self._check_mount(camera_frame, pose, floor)
        depth = self._depth(camera, camera_frame, stamp)
        frame = Frame(
            stamp / 1e9, camera, image, depth=depth, pose=pose, floor=floor, quarter_turns=settings.rotation // 90
        )
        return frame, OutputHeader(
            stamp, settings.fixed_frame if pose else camera_frame, camera_frame, pose is not None
        )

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

    def _poses(self, camera_frame: str, stamp: int) -> tuple[Pose | None, Pose | None]:
        """The camera in the fixed frame, and the robot's base in the frame of the results."""
        if self._given_pose:
            return self._given_pose, floor_under(self._given_pose)
        fixed, base = self.settings.fixed_frame, self.settings.base_frame
        self._was_linked |= {
            name for name in (fixed, base) if name != camera_frame and self.tree.linked(name, camera_frame)
        }
        pose = self.tree.lookup(fixed, camera_frame, stamp) if fixed in self._was_linked else None
        floor = self.tree.lookup(fixed if pose else camera_frame, base, stamp) if base in self._was_linked else None
        return pose, floor

    def _check_mount(self, camera_frame: str, pose: Pose | None, floor: Pose | None) -> None:
        fixed, base = self.settings.fixed_frame, self.settings.base_frame
        state = (
            f"in {fixed}" if pose else f"not linked to {fixed}: the camera is taken to stand still, in {camera_frame}"
        )
        self._health.facts["tf"] = state + ("" if floor else f"; not linked to {base}: no floor")
        if floor and not pose:
            advice = (
                f"TF links the camera to {base} but not to {fixed}, "
                "so the robot is taken to stand still. Set fixed_frame."
            )
            self._health.problem("mount", WARN, advice, seconds=2)
        mount = pose or (floor and floor.inverse())
        if mount and mount.rotation[2, 2] > 0.95:
            raise Fault(
                "tf",
                f"By TF, {camera_frame} looks straight up. Images need an optical frame (x right, y down, z forward), "
                "not the camera's link. Fix the driver's frame_id.",
            )

    def _depth(self, camera: Camera, camera_frame: str, stamp: int) -> np.ndarray | None:
        """Depth that can't be used is reported, and the frame goes on without it."""
        self._health.facts.pop("depth", None)
        if not self.depths:
            return None
        message = min(self.depths, key=lambda depth: abs(messages.stamp_of(depth) - stamp))
        apart = abs(messages.stamp_of(message) - stamp)
        try:
            if apart > DEPTH_TOLERANCE:
                if apart < 10**9 // 4:  # depth at a lower rate
                    return None
                raise HpeError(f"The nearest depth image is {apart / 1e9:.1f} s from the colour image.")
            depth_frame = messages.frame_of(message) or camera_frame
            if depth_frame != camera_frame:
                offset = self.tree.linked(camera_frame, depth_frame) and self.tree.lookup(
                    camera_frame, depth_frame, stamp
                )
                if not offset or length(offset.translation) > 0.005:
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
