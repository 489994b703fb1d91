"""One picture as each kind of camera would send it. The messages are plain objects with ROS's fields."""

from types import SimpleNamespace

import cv2
import numpy as np

LOSSY = (
    "mono8",
    "mono16",
    "bayer_rggb8",
    "bayer_bggr8",
    "bayer_gbrg8",
    "bayer_grbg8",
    "bayer_rggb16",
    "yuv422",
    "yuv422_yuy2",
    "nv12",
    "nv21",
)
ENCODINGS = ("bgr8", "rgb8", "bgra8", "rgba8", "rgb16", *LOSSY)


def image_fields(bgr, encoding, padding=0, big_endian=False):
    height, width = bgr.shape[:2]
    even = cv2.copyMakeBorder(bgr, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
    planes = cv2.cvtColor(even, cv2.COLOR_BGR2YUV_I420)
    luma, (u, v) = planes[: even.shape[0]][:height], planes[even.shape[0] :].reshape(2, even.shape[0] // 2, -1)
    if encoding.startswith("bayer"):
        channel = np.array(["bgr".index(colour) for colour in encoding[6:10]]).reshape(2, 2)
        rows = np.take_along_axis(bgr, np.tile(channel, (height, width))[:height, :width, None], 2)
    elif encoding.startswith("nv"):
        rows = np.vstack([luma, np.stack([u, v] if encoding == "nv12" else [v, u], 2).reshape(len(u), -1)])
    elif encoding.startswith("yuv"):
        chroma = np.stack([u, v], 2).reshape(len(u), -1).repeat(2, 0)[:height]
        rows = np.stack([luma, chroma] if encoding.endswith("yuy2") else [chroma, luma], 2)
    elif encoding.startswith("mono"):
        rows = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    else:
        rows = np.dstack([bgr, np.full((height, width), 255, np.uint8)])[
            ..., ["bgra".index(c) for c in encoding.rstrip("816")]
        ]
    if encoding.endswith("16"):  # a 12-bit sensor
        rows = (rows.astype(np.uint16) * 16).astype(">u2" if big_endian else "<u2")
    rows = np.pad(np.ascontiguousarray(rows).reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)))
    return {
        "height": height,
        "width": width,
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": rows.tobytes(),
    }


def image_message(*arguments, **options):
    return SimpleNamespace(**image_fields(*arguments, **options))
