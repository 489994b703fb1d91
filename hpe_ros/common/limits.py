"""The sizes past which input is refused."""

from hpe_ros.errors import HpeError

MAX_IMAGE_PIXELS = 64_000_000
MAX_IMAGE_SIDE = 16_384
MIN_IMAGE_SIDE = 16
FURTHEST_PIXEL = 10 * MAX_IMAGE_SIDE  # of a keypoint or a box
MAX_KEYPOINT_PEOPLE = 1000  # in one frame of a keypoints file
MOST_CAMERAS = 32  # in a rig
MAX_TEXT_BYTES = 4 << 20  # a calibration, pose or rig file, or one line of a keypoints file
MAX_JSON_BYTES = 256 << 20  # a keypoints file that is one JSON value, and so is read whole
MAX_DOWNLOAD_BYTES = 1 << 30  # a download, and each file unpacked from it


def check_image_size(width: int, height: int) -> None:
    """Refuses an image too small to use or too large to hold, before it is decoded."""
    sides_fit = min(width, height) >= MIN_IMAGE_SIDE and max(width, height) <= MAX_IMAGE_SIDE
    if not sides_fit or width * height > MAX_IMAGE_PIXELS:
        raise HpeError(
            f"An image of {width} x {height} pixels is outside the limits: {MIN_IMAGE_SIDE} to "
            f"{MAX_IMAGE_SIDE} pixels a side, and {MAX_IMAGE_PIXELS // 10**6} megapixels."
        )
