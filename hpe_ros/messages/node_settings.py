"""The settings that only the nodes have."""

from dataclasses import dataclass

from hpe_ros.settings import Checked, mount_rotation, setting


@dataclass(frozen=True)
class InputSettings(Checked):
    fixed_frame: str = setting("odom", "People are tracked in this frame, which takes out the robot's own motion.")
    base_frame: str = setting("base_footprint", "The robot, on the floor. It gives the floor's plane.")
    calibration_file: str = setting("", "ROS's calibration YAML, in place of the camera_info topic.")
    camera_pose: str = setting(
        "", "For a camera that is fixed in place: a file of x y z qx qy qz qw in fixed_frame, in place of TF."
    )
    transform_timeout: float = setting(
        0.3, "How long an image waits for the transform at its stamp.", unit="s", limits=(0, 2), live=True
    )
    rectification: str = setting(
        "auto",
        "Whether the image is raw or rectified. auto takes it as rectified when its topic's name holds image_rect.",
        choices=("auto", "raw", "rectified"),
        live=True,
    )
    require_calibration: bool = setting(
        False, "Without a usable CameraInfo, publish nothing, instead of assuming a 60 degree field of view.", live=True
    )
    rotation: int = mount_rotation()
    check_camera: bool = setting(True, "Treat a covered or frozen camera as a fault.", live=True)


@dataclass(frozen=True)
class OutputSettings(Checked):
    link_frames: bool = setting(False, "Publish every link of every body on /tf, not only body_<name>.", live=True)
    obstacle_horizon: float = setting(
        0.5, "How much of each person's predicted path the obstacles cloud covers.", unit="s", limits=(0, 3), live=True
    )
    follow_id: int = setting(
        0,
        "Whom the follow topic gives. 0 is whoever last began to wave or raise a hand at the robot, "
        "and -1 the nearest.",
        limits=(-1, 2**53),
        live=True,
    )
    people_msgs: bool = setting(False, "Publish people_msgs/People on social_people.")
    autoware: bool = setting(False, "Publish autoware_perception_msgs/TrackedObjects on tracked_objects.")
    ros4hri: bool = setting(False, "Publish REP-155's body topics under /humans/bodies, and every link on /tf.")


@dataclass(frozen=True)
class FusionSettings(Checked):
    rig: str = setting("", "The rig file. Each of its cameras is read on <name>/people.")
    coast_time: float = setting(
        2.0, "How long someone whom no camera sees is still reported.", unit="s", limits=(0, 3), live=True
    )


@dataclass(frozen=True)
class LifecycleSettings(Checked):
    autostart: bool = setting(True, "Configure and activate at once. Turn it off under a lifecycle manager.")


@dataclass(frozen=True)
class PlayerSettings(Checked):
    source: str = setting("sample", "A video, an image, a folder of images, a device, or sample.")
    calibration_file: str = setting("", "ROS's calibration YAML. Without it the CameraInfo says uncalibrated.")
    frame_id: str = setting("camera_optical_frame", "The images' frame.")
    loop: bool = setting(True, "Start a file again when it ends. Otherwise the node stops there.")
    speed: float = setting(1.0, "How fast a file plays. Stamps keep the file's own intervals.", limits=(0.01, 100))
    publish_clock: bool = setting(False, "Publish the images' time on /clock, for nodes with use_sim_time.")
    wait_for_subscriber: bool = setting(True, "Hold a file's first image until someone listens.")


NODE_GROUPS = (InputSettings, OutputSettings, FusionSettings, LifecycleSettings, PlayerSettings)
