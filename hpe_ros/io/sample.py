"""The sample clip: two people outdoors, from Sports2D (David Pagnon, BSD-3-Clause)."""

from hpe_ros.camera import Camera
from hpe_ros.common.downloads import Wheel

NAME = "sample"
CAMERA = Camera(1768, 994, 2520.0, 2520.0, 884.0, 497.0)  # the rough calibration that comes with the clip
ARCHIVE = Wheel(
    "sports2d==0.8.34",
    {"Sports2D/Demo/demo.mp4": "sample.mp4"},
    "733b6db70742636ae9c35d870c22bd416582f579abd5881bee93a14bb0e2655d",
)
