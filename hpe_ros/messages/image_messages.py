"""Reads Image, CompressedImage and CameraInfo messages, whether rclpy or a bag reader made them."""

import struct
from typing import Any

import cv2
import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.common.limits import check_image_size
from hpe_ros.errors import HpeError

# OpenCV names a Bayer pattern by its second row, and ROS by its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR, "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR, "grbg": cv2.COLOR_BayerGB2BGR,
}  # fmt: skip
_FAMILIES = {
    "bgr": (3, None), "rgb": (3, cv2.COLOR_RGB2BGR), "bgra": (4, cv2.COLOR_BGRA2BGR), "rgba": (4, cv2.COLOR_RGBA2BGR),
    "mono": (1, None), **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}  # fmt: skip
# For each encoding: the type of a value, the channels, and the conversion to BGR.
_PACKED = {f"{name}{8 * size}": (f"u{size}", *family) for name, family in _FAMILIES.items() for size in (1, 2)}
_PACKED |= {"8uc1": _PACKED["mono8"], "8uc3": _PACKED["bgr8"], "8uc4": _PACKED["bgra8"], "16uc1": _PACKED["mono16"]}
_YUV422 = dict.fromkeys(("yuv422", "uyvy"), cv2.COLOR_YUV2BGR_UYVY)
_YUV422 |= dict.fromkeys(("yuv422_yuy2", "yuyv"), cv2.COLOR_YUV2BGR_YUY2)
_YUV420 = {"nv12": cv2.COLOR_YUV2BGR_NV12, "nv21": cv2.COLOR_YUV2BGR_NV21}
_DEPTHS = {"16uc1": "u2", "mono16": "u2", "32fc1": "f4"}
_DEPTH_HEADER = struct.Struct("<iff")  # compressed_depth_image_transport's: a format, and two quantisation terms


def stamp_of(message: Any) -> int:
    """A message's stamp, in nanoseconds."""
    return message.header.stamp.sec * 10**9 + message.header.stamp.nanosec


def frame_of(message: Any) -> str:
    """A message's TF frame, without ROS 1's leading slash."""
    return message.header.frame_id.lstrip("/")


def colour_image(message: Any) -> np.ndarray:
    """An Image or a CompressedImage as (height, width, 3) 8-bit BGR."""
    if hasattr(message, "format"):
        if "compresseddepth" in message.format.lower():
            raise HpeError("This is a depth image. Give the colour topic as image, and this one as depth.")
        image = images.decode_colour(bytes(message.data))
        return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if "compressed rgb" in message.format else image
    encoding = message.encoding.lower()
    width, height = message.width, message.height
    check_image_size(width, height)
    even_width, even_height = width + width % 2, height + height % 2
    if encoding in _YUV422:
        return cv2.cvtColor(_values(message, height, even_width, "u1", 2), _YUV422[encoding])[:, :width]
    if encoding in _YUV420:
        planes = _values(message, height + even_height // 2, even_width, "u1", 1)
        if height % 2:
            planes = np.insert(planes, height, planes[height - 1], 0)
        return cv2.cvtColor(planes, _YUV420[encoding])[:height, :width]
    if encoding not in _PACKED:
        known = ", ".join([*_PACKED, *_YUV422, *_YUV420])
        raise HpeError(f"The image encoding {message.encoding[:40]!r} is not one of {known}.")
    kind, channels, conversion = _PACKED[encoding]
    pixels = _values(message, height, width, kind, channels)
    return images.as_bgr(pixels if conversion is None else cv2.cvtColor(pixels, conversion))


def depth_image(message: Any) -> np.ndarray:
    """uint16 millimetres or float32 metres, as the encoding says."""
    if hasattr(message, "format"):
        return _compressed_depth(message.format, bytes(message.data))
    if (kind := _DEPTHS.get(message.encoding.lower())) is None:
        raise HpeError(f"The depth encoding {message.encoding[:40]!r} is neither 16UC1 nor 32FC1.")
    check_image_size(message.width, message.height)
    return _values(message, message.height, message.width, kind, 1)


def camera_of(info: Any, rectified: bool) -> Camera:
    """The calibration is for the whole sensor, so the region of interest and the binning are applied to it."""
    if rectified:
        camera = Camera.from_calibration(info.width, info.height, np.reshape(info.p, (3, 4)))
    else:
        camera = Camera.from_calibration(
            info.width, info.height, np.reshape(info.k, (3, 3)), info.distortion_model, info.d
        )
    roi = info.roi
    return camera.read_out((roi.x_offset, roi.y_offset, roi.width, roi.height), (info.binning_x, info.binning_y))


def _values(message: Any, rows: int, width: int, kind: str, channels: int) -> np.ndarray:
    """A view of the message's own memory, without the padding of its rows."""
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    row_bytes = width * channels * dtype.itemsize
    step = message.step or row_bytes
    data = np.frombuffer(message.data, np.uint8)
    if step < row_bytes or len(data) < step * (rows - 1) + row_bytes:
        raise HpeError(
            f"The image has {len(data)} bytes with a step of {message.step}, too few for "
            f"{message.width} x {message.height} pixels of {message.encoding}."
        )
    values = np.ndarray((rows, width, channels), dtype, data, 0, (step, channels * dtype.itemsize, dtype.itemsize))
    values = values.astype(kind, copy=step % dtype.itemsize != 0)
    return values[..., 0] if channels == 1 else values


def _compressed_depth(kind: str, data: bytes) -> np.ndarray:
    if "compresseddepth" not in kind.lower():
        return images.decode_depth(data)
    if "rvl" in kind.lower() or len(data) < _DEPTH_HEADER.size:
        raise HpeError(f"Compressed depth must be a PNG, not {kind[:40]!r}. Set the publisher's format to png.")
    depth = images.decode_depth(data[_DEPTH_HEADER.size :])
    if not kind.startswith("32FC1"):
        return depth
    _, gain, offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        return np.where(depth > 0, gain / (depth.astype(np.float32) - offset), 0).astype(np.float32)
