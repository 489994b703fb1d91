import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hpe_ros.common.images import depth_in_metres
from hpe_ros.errors import HpeError
from hpe_ros.messages.image_messages import camera_of, colour_image, depth_image
from support.encodings_of import ENCODINGS, LOSSY, image_message


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("size", "padding", "big_endian"), [((320, 240), 0, False), ((161, 243), 7, True)])
def test_every_encoding_gives_the_same_picture(encoding, size, padding, big_endian):
    noise = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    clean = cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    found = colour_image(image_message(clean, encoding, padding, big_endian))
    expected = cv2.cvtColor(clean, cv2.COLOR_BGR2GRAY)[..., None] if "mono" in encoding else clean
    assert found.shape == clean.shape
    assert np.abs(found.astype(int) - expected).mean() < (3 if encoding in LOSSY else 0.6)


@pytest.mark.parametrize("suffix", [".jpg", ".png"])
def test_compressed_images_are_decoded(suffix):
    clean = np.full((40, 60, 3), (200, 90, 20), np.uint8)
    found = colour_image(SimpleNamespace(format=f"rgb8; {suffix} compressed bgr8", data=cv2.imencode(suffix, clean)[1]))
    assert np.abs(found.astype(int) - clean).max() <= 2


def test_depth_units_come_from_the_encoding():
    truth = np.full((20, 30), 2.5, np.float32)
    millimetres = (truth * 1000).astype(np.uint16)
    gain, offset = 10100.0, -1009.0  # compressed_depth_image_transport's, for its default 10 m

    def raw(array, encoding, big=False):
        return SimpleNamespace(
            height=20, width=30, encoding=encoding, is_bigendian=big, step=array.strides[0], data=array.tobytes()
        )

    def packed(array, encoding):
        return SimpleNamespace(
            format=f"{encoding}; compressedDepth png",
            data=struct.pack("<iff", 0, gain, offset) + cv2.imencode(".png", array)[1].tobytes(),
        )

    messages = [
        raw(truth, "32FC1"),
        raw(truth.astype(">f4"), "32FC1", True),
        raw(millimetres, "16UC1"),
        raw(millimetres.astype(">u2"), "mono16", True),
    ]
    for message in (
        *messages,
        packed(millimetres, "16UC1"),
        packed((gain / truth + offset).astype(np.uint16), "32FC1"),
    ):
        assert depth_in_metres(depth_image(message)) == pytest.approx(truth, abs=0.002)


def test_binning_roi_and_rectification_are_honoured():
    k, p = [800.0, 0, 640, 0, 800, 360, 0, 0, 1], [700.0, 0, 630, 0, 0, 700, 350, 0, 0, 0, 1, 0]
    info = SimpleNamespace(
        width=1280,
        height=720,
        k=k,
        p=p,
        d=[-0.2, 0.05, 0, 0, 0],
        distortion_model="plumb_bob",
        binning_x=0,
        binning_y=0,
    )
    info.roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    point = np.array([0.4, 0.1, 2.0])
    whole = camera_of(info, rectified=False).project(point)
    assert camera_of(info, rectified=True).project(point) == pytest.approx((770, 385))
    info.binning_x = info.binning_y = 2
    info.roi = SimpleNamespace(x_offset=400, y_offset=100, width=600, height=400)
    camera = camera_of(info, rectified=False)
    assert (camera.width, camera.height) == (300, 200)
    assert camera.project(point) == pytest.approx((whole - (400, 100) + 0.5) / 2 - 0.5)


def png_claiming(width, height):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    return (
        b"\x89PNG\r\n\x1a\n"
        + chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
        + chunk(b"IDAT", zlib.compress(bytes(999)))
        + chunk(b"IEND", b"")
    )


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": b"\0" * 99}, "99 bytes"),
        ({"step": 10}, "step of 10"),
        ({"encoding": "h264"}, "h264"),
        ({"width": 0}, "limits"),
        ({"width": 10**6, "height": 10**6}, "limits"),
        ({"format": "jpeg", "data": b"not a picture"}, "no readable image"),
        ({"format": "png", "data": png_claiming(10_000, 10_000)}, "64 megapixels"),
        ({"format": "png", "data": png_claiming(60_000, 60_000)}, "64 megapixels"),
        ({"format": "16UC1; compressedDepth"}, "depth image"),
    ],
)
def test_a_malformed_image_is_refused_with_its_cause(change, cause):
    message = image_message(np.zeros((48, 64, 3), np.uint8), "bgr8")
    vars(message).update(change)
    with pytest.raises(HpeError, match=cause):
        colour_image(message)
