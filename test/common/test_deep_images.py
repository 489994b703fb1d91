"""Images of more than 8 bits."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from hpe_ros.common.images import decode_colour
from hpe_ros.messages.image_messages import colour_image

SCENE = cv2.resize(np.random.default_rng(0).uniform(0, 255, (12, 16)), (320, 240))
CENTIKELVIN = (29300 + 5 * SCENE).astype(np.uint16)


def spoiled(region, value):
    pixels = CENTIKELVIN.copy()
    pixels[region] = value
    return pixels


THERMAL = {
    "centikelvin": CENTIKELVIN,
    "14 bits": CENTIKELVIN - 22000,
    "saved as colour": np.dstack([CENTIKELVIN] * 3),
    "celsius": (CENTIKELVIN / 100 - 273.15).astype(np.float32),
    "below freezing": (CENTIKELVIN / 100 - 300).astype(np.float32),
    "a dead row": spoiled(np.s_[0], 0),
    "a stove": spoiled(np.s_[:8, :40], 50000),
}


@pytest.mark.parametrize("kind", THERMAL)
def test_a_thermal_file_keeps_the_scenes_contrast(kind):
    image = decode_colour(cv2.imencode(".tiff", THERMAL[kind])[1].tobytes())[8:, :, 0]
    assert np.corrcoef(image.ravel(), SCENE[8:].ravel())[0, 1] > 0.99
    assert image.std() > 0.5 * SCENE.std()


def test_a_thermal_topic_is_the_same_raw_and_compressed():
    data = cv2.imencode(".png", CENTIKELVIN)[1].tobytes()
    raw = SimpleNamespace(
        encoding="mono16", width=320, height=240, step=640, is_bigendian=0, data=CENTIKELVIN.tobytes()
    )
    compressed = SimpleNamespace(format="mono16; png compressed ", data=data)
    assert np.array_equal(colour_image(raw), decode_colour(data))
    assert np.array_equal(colour_image(compressed), decode_colour(data))


@pytest.mark.parametrize("top", [1.0, 1023, 4095, 65535])
def test_light_is_scaled_by_the_sensors_bits(top):
    pixels = (SCENE / 255 * top).astype(np.uint16 if top > 1 else np.float32)
    assert abs(decode_colour(cv2.imencode(".tiff", pixels)[1].tobytes())[..., 0] - SCENE).max() < 1
