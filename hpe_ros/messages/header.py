"""What a frame's outputs carry in their ROS headers."""

from dataclasses import dataclass


@dataclass(frozen=True)
class OutputHeader:
    """The time and the TF frames that every message about one image shares."""

    stamp: int  # nanoseconds: the image's own, which a float of seconds would round
    frame_id: str  # the frame that people are given in
    camera_frame: str  # the camera's optical frame
    in_fixed_frame: bool  # whether `frame_id` is the fixed frame, and not the camera's
    camera_has_parent: bool = False  # in TF
