from types import SimpleNamespace

import pytest

from hpe_ros.messages.camera_choice import colour_cameras


def image(encoding, frame):
    return SimpleNamespace(encoding=encoding, header=SimpleNamespace(frame_id=frame))


def compressed(kind, frame):
    return SimpleNamespace(format=kind, header=SimpleNamespace(frame_id=frame))


REALSENSE = {
    "/camera/camera/color/image_raw": image("rgb8", "color"),
    "/camera/camera/depth/image_rect_raw": image("16UC1", "depth"),
    "/camera/camera/aligned_depth_to_color/image_raw": image("16UC1", "color"),
    "/camera/camera/infra1/image_rect_raw": image("mono8", "infra1"),
}
CASES = {
    "realsense": (REALSENSE, ["/camera/camera/color/image_raw"]),
    "another node's drawing": (REALSENSE | {"/yolo/dbg": image("bgr8", "color")}, ["/camera/camera/color/image_raw"]),
    "a second camera without a calibration": (
        REALSENSE | {"/usb/image_raw": image("yuyv", "usb")},
        ["/camera/camera/color/image_raw", "/usb/image_raw"],
    ),
    "gazebo": (
        {"/depth_camera/image_raw": image("rgb8", "a"), "/depth_camera/depth/image_raw": image("32FC1", "a")},
        ["/depth_camera/image_raw"],
    ),
    "image_proc": ({"/c/image_color": image("bgr8", "a"), "/c/image_raw": image("bayer_rggb8", "a")}, ["/c/image_raw"]),
    "two in one namespace": ({"/left": image("rgb8", "l"), "/right": image("rgb8", "r")}, ["/left", "/right"]),
    "two with one frame": ({"/a/i": image("rgb8", "f"), "/b/i": image("rgb8", "f")}, ["/a/i", "/b/i"]),
    "compressed only": (
        {"/c/i/compressed": compressed("jpeg", "a"), "/d/i/compressedDepth": compressed("16UC1; compressedDepth", "a")},
        ["/c/i/compressed"],
    ),
    "none": ({"/thermal": image("mono16", "a")}, []),
}


@pytest.mark.parametrize("case", CASES)
def test_each_colour_camera_is_listed_once(case):
    samples, expected = CASES[case]
    assert colour_cameras(samples, ["/camera/camera/color/camera_info"]) == expected
