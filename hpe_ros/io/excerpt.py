"""`--start` and `--frames`: a part of a source."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.source import Skipped, Source

_STAMP_ROUNDING = 1e-4  # seconds


@dataclass(frozen=True)
class Excerpt:
    """Frames keep the numbers and stamps that they have in the whole source."""

    first_frame: int = 0
    first_second: float = 0.0  # after the source's first stamp
    frames: int | None = None

    def of(self, source: Source) -> Iterator[tuple[int, Frame | Skipped]]:
        """Each frame with its number. Nothing after the last one is read."""
        return itertools.islice(self._from_start(source), self.frames)

    def count(self, source: Source) -> int | None:
        """How many frames to expect, where that is known."""
        if source.count is None:
            return self.frames
        left = max(source.count - self.first_frame - round(self.first_second * source.rate), 0)
        return min(left, self.frames or left)

    def is_one_image(self, source: Source) -> bool:
        """Whether there is certainly one frame at most."""
        return self.frames == 1 or source.count == 1

    def _from_start(self, source: Source) -> Iterator[tuple[int, Frame | Skipped]]:
        numbered = enumerate(source.frames)
        index, origin, seconds = -1, None, 0.0
        for index, frame in numbered:
            if isinstance(frame, Frame):
                origin = frame.stamp if origin is None else origin
                seconds = frame.stamp - origin
            if index >= self.first_frame and seconds >= self.first_second - _STAMP_ROUNDING:
                yield index, frame
                yield from numbered
                return
        if index >= 0:
            raise HpeError(f"--start is past the source's end, which is frame {index}, at {seconds:.2f} s.")


WHOLE = Excerpt()
