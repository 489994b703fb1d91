"""What the user says of a source."""

from dataclasses import dataclass

from hpe_ros.messages.node_settings import InputSettings, PlayerSettings
from hpe_ros.settings import Checked, same_as, setting


@dataclass(frozen=True)
class SourceSettings(Checked):
    """How a recording or a device becomes frames. The names of frames apply to a bag's TF."""

    camera_info: str = same_as(InputSettings, "calibration_file")
    rectified: bool = setting(False, "The images are rectified, so the calibration's projection matrix applies.")
    camera_pose: str = same_as(InputSettings, "camera_pose")
    depth: str = setting("", "A folder of aligned depth images: 16-bit millimetres or float metres.")
    rate: float = setting(
        30.0, "Frames a second, for images and keypoints without stamps.", unit="Hz", limits=(0.001, 1000)
    )
    image_size: str = setting("", "For keypoints: their image's size, such as 1920x1080, where the file gives none.")
    stamp_unit: str = setting(
        "auto",
        "For keypoints: their stamps' unit. auto is seconds, and refuses stamps that seem not to be.",
        choices=("auto", "s", "ms", "us", "ns"),
    )
    skeleton: str = setting(
        "auto", "For OpenPose's files of 25 joints: the model that wrote them.", choices=("auto", "body_25", "body_25b")
    )
    rotation: int = same_as(InputSettings, "rotation")
    topic: str = same_as(PlayerSettings, "topic")
    depth_topic: str = setting("", "In a bag: the aligned depth topic, where there are several; none turns it off.")
    fixed_frame: str = same_as(InputSettings, "fixed_frame")
    base_frame: str = same_as(InputSettings, "base_frame")
    camera_frame: str = same_as(InputSettings, "camera_frame")
    camera_axes: str = same_as(InputSettings, "camera_axes")
    check_camera: bool = same_as(InputSettings, "check_camera")
