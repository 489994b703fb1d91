"""What the user says of a source."""

from dataclasses import dataclass

from hpe_ros.settings import Checked, mount_rotation, setting


@dataclass(frozen=True)
class SourceSettings(Checked):
    camera_info: str = setting("", "ROS's calibration YAML. Without it a 60 degree field of view is assumed.")
    rectified: bool = setting(False, "The images are rectified, so the calibration's projection matrix applies.")
    camera_pose: str = setting("", "A file of x y z qx qy qz qw: the optical frame, with z up and the floor at 0.")
    depth: str = setting("", "A folder of aligned depth images: 16-bit millimetres or float metres.")
    rate: float = setting(
        30.0, "Frames a second, for images and keypoints without stamps.", unit="Hz", limits=(0.001, 1000)
    )
    rotation: int = mount_rotation()
    topic: str = setting("", "In a bag: the image topic, where there are several.")
    depth_topic: str = setting("", "In a bag: the aligned depth topic, where there are several; none turns it off.")
    fixed_frame: str = setting("odom", "In a bag: the TF frame that people are tracked in.")
    base_frame: str = setting("base_footprint", "In a bag: the robot's TF frame on the floor.")
