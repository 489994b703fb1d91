"""Where a camera is: from TF, or from a pose file."""

from pathlib import Path

from hpe_ros.common.geometry import Pose
from hpe_ros.errors import HpeError
from hpe_ros.frame import floor_under
from hpe_ros.messages.health import WARN, Fault, Health
from hpe_ros.messages.node_settings import InputSettings
from hpe_ros.messages.optical_frame import LINK_TO_OPTICAL, optical_frame_below, read_camera_pose, refuse_link
from hpe_ros.messages.transform_tree import NotLinked, NotYet, TransformTree

_MOST_LISTED = 30  # frames in a message
_LONGEST_DELAY = 10 * 10**9  # nanoseconds; a transform that arrives older than this is on another clock
_FLOWING = 2 * 10**9  # nanoseconds after a new transform, for which TF counts as still arriving
_CROWDING = 'large images may be crowding it out: see "Large images" in docs/ros.md'


class Mount:
    """Each method takes `frame`, the TF frame that an image is stamped with, or that `camera_frame` names."""

    def __init__(self, settings: InputSettings, tree: TransformTree, health: Health, image_topic: str) -> None:
        self._settings, self._tree, self._health, self._image_topic = settings, tree, health, image_topic
        self._fixed, self._base = settings.fixed_frame.lstrip("/"), settings.base_frame.lstrip("/")
        self._was_linked: set[str] = set()
        self._found: tuple[str, int, str] | None = None  # an image's frame, the tree's version, the optical frame
        self._newest: int | None = None  # the stamp of the last transform that was too old for an image
        self._advanced_at: int | None = None  # the image's stamp when that last changed
        self._given = None
        if settings.camera_pose:
            path = Path(settings.camera_pose).expanduser()
            self._given = read_camera_pose(
                path, settings.camera_axes, lambda text: health.problem("height", WARN, text)
            )

    def is_known(self, frame: str) -> bool:
        return self._given is not None or self._tree.linked(self._fixed, frame)

    def awaits_transform(self, frame: str, stamp: int) -> bool:
        try:
            self._poses(frame, stamp)
        except HpeError as error:
            return isinstance(error, NotYet | NotLinked)
        return False

    def optical_frame(self, frame: str) -> str:
        """The name to give results that are in the camera's optical axes."""
        return f"{frame}_optical" if self._is_declared_link else self._frame_in_tf(frame)

    def poses(self, frame: str, stamp: int) -> tuple[Pose | None, Pose | None]:
        """The optical frame in the fixed frame, and the robot's base in the frame of the results, where known.

        Raises a Fault if a transform has been lost, or the frame is a link whose optical frame is unknown.
        """
        own = self._frame_in_tf(frame)
        try:
            pose, floor = self._poses(frame, stamp)
        except NotLinked as error:
            raise Fault("tf", f"{error} It did before. Is odometry running? {self._existing()}") from error
        except NotYet as error:
            raise Fault("tf", f"{error} {self._why_late(error.newest, stamp)}") from error
        except HpeError as error:
            advice = "Is odometry running, and on the same clock as the camera (use_sim_time)?"
            raise Fault("tf", f"{error} {advice}") from error
        self._newest = None
        if own != frame:
            self._health.note(f"{frame} is a link, so the optical frame below it in TF is used: {own}.")
        self._describe(own, pose, floor)
        if not self._given:
            if self._settings.camera_axes == "auto" and (mount := self._over_the_floor(own, pose, floor)):
                refuse_link(self._tree, own, mount)
            self._warn_of_missing_frames(own, pose, floor)
        return pose, floor

    def _why_late(self, newest: int, stamp: int) -> str:
        if self._newest not in (None, newest):
            self._advanced_at = stamp
        self._newest = newest
        if self._advanced_at is None or abs(stamp - self._advanced_at) > _FLOWING:
            return f"TF is held up, or has stopped. If its publisher runs on the camera's clock, {_CROWDING}."
        if stamp - newest > _LONGEST_DELAY:
            return "TF still arrives, but on another clock than the camera's. Check use_sim_time, or synchronise them."
        return f"TF still arrives, but late. If the clocks agree, {_CROWDING}. Or raise transform_timeout."

    @property
    def _is_declared_link(self) -> bool:
        """With a pose file, the setting speaks of the file."""
        return self._settings.camera_axes == "link" and not self._given

    def _frame_in_tf(self, frame: str) -> str:
        if self._settings.camera_axes != "auto":
            return frame
        if not self._found or self._found[:2] != (frame, self._tree.version):
            below = optical_frame_below(self._tree, frame, self._image_topic)
            self._found = frame, self._tree.version, below or frame
        return self._found[2]

    def _poses(self, frame: str, stamp: int) -> tuple[Pose | None, Pose | None]:
        if self._given:
            return self._given, floor_under(self._given)
        tree, fixed, base, own = self._tree, self._fixed, self._base, self._frame_in_tf(frame)
        self._was_linked |= {name for name in (fixed, base) if name != own and tree.linked(name, own)}
        pose = tree.lookup(fixed, own, stamp) if fixed in self._was_linked else None
        floor = tree.lookup(fixed if pose else own, base, stamp) if base in self._was_linked else None
        if not self._is_declared_link:
            return pose, floor
        if pose:
            return pose @ LINK_TO_OPTICAL, floor
        return None, floor and LINK_TO_OPTICAL.inverse() @ floor

    def _over_the_floor(self, own: str, pose: Pose | None, floor: Pose | None) -> Pose | None:
        """With neither frame to go by, the root of the camera's tree is taken to be level."""
        if floor:
            return floor.inverse() @ (pose or Pose.identity())
        return pose or (self._tree.in_root(own) if self._tree.in_parent(own) else None)

    def _describe(self, own: str, pose: Pose | None, floor: Pose | None) -> None:
        state = f"{own} in {self._fixed}"
        if not pose:
            state = f"not linked to {self._fixed}: the camera is taken to stand still, in {own}"
        self._health.facts["tf"] = state + ("" if floor else f"; not linked to {self._base}: no floor")

    def _warn_of_missing_frames(self, own: str, pose: Pose | None, floor: Pose | None) -> None:
        """A camera with no TF at all is no mistake, unless the user has named a frame."""
        losses = []
        if self._fixed and not pose and self._fixed != own:
            losses.append(f"to {self._fixed}, so the robot is taken to stand still (set fixed_frame)")
        if self._base and not floor:
            losses.append(f"to {self._base}, so the floor is unknown (set base_frame)")
        if not losses:
            self._health.clear("mount")
            return
        frames = self._tree.frames()
        settings = self._settings
        named = (settings.fixed_frame, settings.base_frame) != (InputSettings.fixed_frame, InputSettings.base_frame)
        if not (frames or named or settings.camera_frame):
            return
        message = f"TF doesn't link {own} {', nor '.join(losses)}. "
        if own not in frames:
            message += f"It has no frame {own}: set camera_frame, or the driver's frame_id. "
        self._health.problem("mount", WARN, message + self._existing(), seconds=2)

    def _existing(self) -> str:
        """Those nearest a root come first, since they are the likely ones."""
        frames = self._tree.frames()
        more = f" and {len(frames) - _MOST_LISTED} more" if len(frames) > _MOST_LISTED else ""
        return f"TF's frames: {', '.join(frames[:_MOST_LISTED]) or 'none'}{more}."
