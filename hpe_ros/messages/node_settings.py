"""The settings of the nodes, beside the pipeline's."""

from dataclasses import dataclass

from hpe_ros.settings import Checked, Settings, same_as, setting


@dataclass(frozen=True)
class InputSettings(Checked):
    """How images, from topics or from a bag, become frames."""

    fixed_frame: str = setting("odom", "The TF frame that people are tracked in, which takes out the robot's motion.")
    base_frame: str = setting("base_footprint", "The robot's TF frame on the floor. It gives the floor's plane.")
    camera_frame: str = setting("", "The camera's TF frame, in place of the images' frame_id.")
    camera_axes: str = setting(
        "auto",
        "Whether the camera's TF frame or pose file is an optical frame (z forward) or a link (x forward). "
        "auto takes the optical frame that TF has below a link, and refuses a link that has none.",
        choices=("auto", "optical", "link"),
    )
    calibration_file: str = setting(
        "", "ROS's calibration YAML, in place of CameraInfo. With neither, a 60 degree field of view is assumed."
    )
    camera_pose: str = setting(
        "",
        "For a camera that is fixed in place, in place of TF: a file of x y z qx qy qz qw. "
        "It gives the optical frame in the fixed frame, with z up and the floor at 0.",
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
    rotation: int = setting(
        0,
        "The clockwise turn that sets the image upright, for a camera on its side whose pose is not given.",
        unit="degrees",
        choices=(0, 90, 180, 270),
    )
    max_rate: float = setting(
        0.0,
        "The most images that the node processes a second, to leave the computer to others; 0 is no limit.",
        unit="Hz",
        limits=(0, 1000),
        live=True,
    )
    check_camera: bool = setting(True, "Treat a covered or frozen camera as a fault.", live=True)


@dataclass(frozen=True)
class OutputSettings(Checked):
    """What the pose node and the fusion node publish."""

    link_frames: bool = setting(False, "Publish every link of every body on /tf, not only body_<name>.", live=True)
    obstacle_horizon: float = setting(
        0.5, "How much of each person's predicted path the obstacles cloud covers.", unit="s", limits=(0, 3), live=True
    )
    follow_id: int = setting(
        0,
        "Whom to follow. 0 is the first who holds up a hand or waves at the robot, -1 the nearest, and any other "
        "number that id. Setting it releases the lock.",
        limits=(-1, 2**53),
        live=True,
    )
    follow_hold: float = setting(
        1.5, "How long the signal to follow must be held.", unit="s", limits=(0.3, 10), live=True
    )
    follow_range: float = setting(
        6.0, "How near the robot someone must be for their signal to count.", unit="m", limits=(0.5, 100), live=True
    )
    follow_timeout: float = setting(
        30.0, "How long the lock waits for someone who is lost or unsure.", unit="s", limits=(1, 3600), live=True
    )
    view_frame: str = setting(
        "", "A new TF frame to publish for RViz, with z up and the floor at 0, even for a camera that has no TF."
    )
    people_msgs: bool = setting(False, "Publish people_msgs/People on social_people.")
    autoware: bool = setting(False, "Publish autoware_perception_msgs/TrackedObjects on tracked_objects.")
    ros4hri: bool = setting(False, "Publish REP-155's body topics under /humans/bodies, and every link on /tf.")


@dataclass(frozen=True)
class FusionSettings(Checked):
    """Which cameras the fusion node joins."""

    rig: str = setting("", "The rig file. Each of its cameras is read on <name>/people.")
    coast_time: float = same_as(Settings, "coast_time")


@dataclass(frozen=True)
class LifecycleSettings(Checked):
    """How a lifecycle node starts."""

    autostart: bool = setting(True, "Configure and activate at once. Turn it off under a lifecycle manager.")


@dataclass(frozen=True)
class PlayerSettings(Checked):
    """What the camera node plays, and how."""

    source: str = setting("sample", "A video, an image, a folder of images, a device, an rtsp:// camera, or sample.")
    topic: str = setting("", "In a bag: the image topic, where there are several.")
    calibration_file: str = same_as(InputSettings, "calibration_file")
    frame_id: str = setting("camera_optical_frame", "The images' frame.")
    loop: bool = setting(True, "Start a file again when it ends. Otherwise the node stops there.")
    speed: float = setting(
        1.0, "How fast a file plays. Stamps keep the file's own intervals.", unit="times", limits=(0.01, 100)
    )
    publish_clock: bool = setting(False, "Publish the images' time on /clock, for nodes with use_sim_time.")
    wait_for_subscriber: bool = setting(True, "Hold a file's first image until someone listens.")


NODE_GROUPS = (InputSettings, OutputSettings, FusionSettings, LifecycleSettings, PlayerSettings)
