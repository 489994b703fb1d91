"""Image files: one, or a folder in natural order."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from hpe_ros.camera import Camera
from hpe_ros.common import images
from hpe_ros.common.limits import MAX_IMAGE_PIXELS
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.source import Skipped, Source, camera_for

_THUMBNAIL = 48  # pixels a side
_SHIFT = 10  # thumbnail pixels that the camera may move between pictures
# Normalised cross-correlation. Higher cuts a fast clip into pieces; lower tracks people across unrelated pictures.
_SAME_SCENE = 0.45
_SAME_STILL_SCENE = 0.7 * _SAME_SCENE  # without a shift, fewer pictures match by chance


def list_images(folder: Path) -> list[Path]:
    """frame2 comes before frame10, and 12.25 before 12.5. Hidden files, such as macOS's ._ copies, are left out."""
    try:
        files = [p for p in folder.iterdir() if p.suffix.lower() in images.SUFFIXES and not p.name.startswith(".")]
    except OSError as error:
        raise HpeError(f"Can't read the folder {folder}: {error.strerror}.") from error
    if not files:
        raise HpeError(f"{folder} holds no images ({', '.join(images.SUFFIXES)}).")
    if all(re.fullmatch(r"[0-9]{9,}\.[0-9]+", path.stem) for path in files):
        return sorted(files, key=lambda path: float(path.stem))
    return natural_order(files)


def natural_order(files: list[Path]) -> list[Path]:
    """By name, with the numbers in it compared as numbers."""
    return sorted(
        files, key=lambda path: (re.sub(r"[0-9]+", lambda n: n[0].zfill(24), path.name.casefold()), path.name)
    )


def open_pictures(files: list[Path], calibration: Camera | None, rate: float) -> Source:
    """A picture that doesn't resemble the one before starts afresh, so a folder may be a clip or a collection."""

    def frames() -> Iterator[Frame | Skipped]:
        before = None
        for index, path in enumerate(files):
            try:
                image = read_image(path, images.decode_colour)
            except HpeError as error:
                yield Skipped(str(error))
                continue
            thumbnail = _thumbnail(image)
            continues = before is not None and _resembles(thumbnail, before)
            yield Frame(index / rate, camera_for(calibration, *image.shape[1::-1]), image, continues=continues)
            before = thumbnail

    return Source(frames(), len(files), rate, files, [path.name for path in files])


def with_depth(source: Source, folder: Path) -> Source:
    """Adds a folder's depth images to the frames: by name where the names agree, and otherwise by order."""
    files = list_images(folder)
    by_stem = {path.stem: path for path in files}
    paired = [by_stem.get(Path(name).stem) for name in source.names]
    if not any(paired):
        if source.count is None or len(files) != source.count:
            raise HpeError(
                f"{folder} holds {len(files)} depth images for {source.count or 'an unknown number of'} frames. "
                "Give one for each frame, or name them as the colour images."
            )
        paired = list(files)

    def frames() -> Iterator[Frame | Skipped]:
        for index, frame in enumerate(source.frames):
            path = paired[index] if index < len(paired) else None
            try:
                if path and isinstance(frame, Frame):
                    frame = replace(frame, depth=read_image(path, images.decode_depth))
            except HpeError as error:
                frame = Skipped(str(error))
            yield frame

    return replace(source, frames=frames(), files=source.files + files)


def read_image(path: Path, decode: Callable[[bytes], np.ndarray]) -> np.ndarray:
    """Decodes a file with `images.decode_colour` or `images.decode_depth`. An error names the file."""
    try:
        if path.stat().st_size > 8 * MAX_IMAGE_PIXELS:
            raise HpeError(
                f"The file is larger than any image within the limit of {MAX_IMAGE_PIXELS // 10**6} megapixels."
            )
        return decode(path.read_bytes())
    except (OSError, HpeError) as error:
        raise HpeError(f"{path}: {error}") from error


def _thumbnail(image: np.ndarray) -> np.ndarray:
    """Without the broad shading that unrelated pictures share, such as sky above ground."""
    small = cv2.resize(image, (4 * _THUMBNAIL, 4 * _THUMBNAIL), interpolation=cv2.INTER_NEAREST)
    small = cv2.resize(small, (_THUMBNAIL, _THUMBNAIL), interpolation=cv2.INTER_AREA).astype(np.float32)
    return small - cv2.blur(small, (9, 9))


def _resembles(thumbnail: np.ndarray, before: np.ndarray) -> bool:
    middle = thumbnail[_SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
    if cv2.matchTemplate(before, middle, cv2.TM_CCOEFF_NORMED).max() > _SAME_SCENE:
        return True
    # A still camera with someone large moving in the middle.
    return bool(cv2.matchTemplate(before, thumbnail, cv2.TM_CCOEFF_NORMED).max() > _SAME_STILL_SCENE)
