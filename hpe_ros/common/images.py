"""Decodes image files and compressed messages."""

import io
import warnings

import cv2
import numpy as np
from PIL import Image

from hpe_ros.common.limits import MAX_IMAGE_PIXELS, check_image_size
from hpe_ros.errors import HpeError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_PERCENTILES = (0.01, 2, 98, 99.99)  # the ends leave out dead and hot pixels; between the others is the scene's bulk
_THERMAL_OFFSET = 0.5  # the bulk's darkest value as a share of its brightest; only thermal images sit above it
# The most greys for the cold tail, the bulk and the warm tail, as a ratio. Someone small is in the warm tail.
_SHARES = np.array([0.2, 1, 0.75])
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM")
_GREY_SIDE = 640  # pixels; more follows small people better, and is slower


def decode_colour(data: bytes) -> np.ndarray:
    """8-bit BGR, turned as its EXIF tag says."""
    return as_bgr(_decode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH))


def decode_depth(data: bytes) -> np.ndarray:
    """(height, width) of uint16 millimetres or float32 metres."""
    depth = _decode(data, cv2.IMREAD_UNCHANGED)
    if depth.ndim != 2 or depth.dtype not in (np.uint16, np.float32):
        raise HpeError("It is no depth image: that has one channel, of 16-bit millimetres or 32-bit float metres.")
    return depth


def depth_in_metres(samples: np.ndarray) -> np.ndarray:
    """REP-118: integers are millimetres and floats are metres. Anything that is no reading becomes 0."""
    if samples.dtype.kind in "ui":
        return np.where(samples == np.iinfo(np.uint16).max, 0, samples / 1000)
    return np.where(np.isfinite(samples) & (samples > 0), samples, 0).astype(float)


def as_bgr(pixels: np.ndarray) -> np.ndarray:
    """8-bit BGR, from grey or BGR of any depth."""
    if pixels.dtype != np.uint8:
        pixels = _eight_bits(pixels)
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR) if pixels.ndim == 2 else pixels


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    """Light is scaled by the 10 or 12 bits that the sensor fills. Temperatures are stretched over their own range."""
    is_count = pixels.dtype.kind == "u"
    if not is_count:
        pixels = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    sample = pixels[::4, ::4]
    levels = np.percentile(sample, _PERCENTILES)
    is_grey = pixels.ndim == 2 or bool((sample == sample[..., :1]).all())
    is_thermal = levels[1] > _THERMAL_OFFSET * levels[2] or (not is_count and levels[3] - levels[0] > 1)
    if not (is_grey and is_thermal and levels[3] > levels[0]):
        bits = max(np.ceil(np.log2(max(levels[3], 0) + 1)), 1)
        return cv2.convertScaleAbs(pixels if is_count else np.maximum(pixels, 0), alpha=255 / (2**bits - 1))
    # The tails are compressed, so that a stove or a dead row doesn't take the contrast from everything else.
    steps = np.diff(levels)
    greys = np.r_[0, np.minimum(steps, (steps[1] or np.inf) * _SHARES).cumsum()]
    grey = pixels if pixels.ndim == 2 else pixels[..., 0]
    return (np.interp(grey, levels, greys * 255 / greys[-1]) + 0.5).astype(np.uint8)


def small_grey(image: np.ndarray) -> np.ndarray:
    """What optical flow runs on."""
    scale = _GREY_SIDE / max(image.shape[:2])
    if scale < 1:
        size = max(round(image.shape[1] * scale), 1), max(round(image.shape[0] * scale), 1)
        image = cv2.resize(image, size)
    return cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def _decode(data: bytes, flags: int) -> np.ndarray:
    """The header is read first, so that a small file which claims to be huge takes no memory."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            size = Image.open(io.BytesIO(data), formats=_FORMATS).size
        check_image_size(*size)
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except Image.DecompressionBombError as error:
        raise HpeError(f"The image is larger than the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels.") from error
    except (OSError, ValueError, cv2.error) as error:
        raise HpeError(f"It is no readable image in {', '.join(_FORMATS)} format.") from error
    if pixels is None:
        raise HpeError("The image is damaged or cut short.")
    return pixels
