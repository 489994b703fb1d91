"""Network cameras, over RTSP."""

import re
import threading
from collections import deque
from collections.abc import Iterator

import av

from hpe_ros.camera import Camera
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.display import Display, video_stream
from hpe_ros.io.sources.source import Source, plausible_rate

_OPEN_SECONDS = 15.0  # includes the wait for a first key frame
_SILENT_SECONDS = 5.0


def open_stream(url: str, calibration: Camera | None) -> Source:
    """The newest frame each time, so that a slow reader skips frames and never falls behind."""
    name = re.sub(r"(?<=://).*@|\?.*", "", url)  # messages reach logs, so they leave out passwords and tokens
    if not url.startswith(("rtsp://", "rtsps://")):
        raise HpeError(f"{name} is no rtsp:// or rtsps:// address. Give a file by its path, after downloading it.")
    try:
        # TCP loses no packets, and passes firewalls and containers.
        container = av.open(
            url, container_options={"rtsp_flags": "prefer_tcp"}, timeout=(_OPEN_SECONDS, _SILENT_SECONDS)
        )
    except (av.FFmpegError, OSError) as error:
        reason = "It doesn't answer" if isinstance(error, av.ExitError) else error.strerror
        raise HpeError(f"The stream {name} can't be opened: {reason}. Check its address, user and password.") from None
    stream = video_stream(container, name)
    display = Display(stream, calibration)
    rate = plausible_rate(stream.average_rate, stream.guessed_rate)

    def frames() -> Iterator[Frame]:
        receiver = _Receiver(container, stream, rate)
        try:
            while newest := receiver.take():
                yield display.frame(*newest)
        finally:
            receiver.stop()
        raise HpeError(f"The stream {name} stopped sending images.")

    return Source(frames(), None, rate, live=True, check_camera=True)


class _Receiver:
    """Decodes on a thread of its own, since every packet is needed for the frames after it."""

    def __init__(self, container: av.container.InputContainer, stream: av.VideoStream, rate: float) -> None:
        self._newest: deque[tuple[av.VideoFrame, float]] = deque(maxlen=1)
        self._changed = threading.Condition()
        self._ended = False
        self._thread = threading.Thread(target=self._receive, args=(container, stream, 1 / rate), daemon=True)
        self._thread.start()

    def take(self) -> tuple[av.VideoFrame, float] | None:
        """A frame and its stamp, or None once the stream has ended or has sent no picture for too long."""
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._ended, _OPEN_SECONDS)
            return self._newest.pop() if self._newest else None

    def stop(self) -> None:
        self._ended = True
        self._thread.join(1)

    def _receive(self, container: av.container.InputContainer, stream: av.VideoStream, period: float) -> None:
        stamp, before = -period, None
        try:
            for packet in container.demux(stream):
                if self._ended:
                    return
                for decoded in _whole_frames(stream, packet):
                    # By steps, so that stamps go on rising when the camera's clock is set back.
                    step = 0 if before is None or decoded.time is None else decoded.time - before
                    stamp, before = stamp + (step if step > 0 else period), decoded.time
                    with self._changed:
                        self._newest.append((decoded, stamp))
                        self._changed.notify()
        except (av.FFmpegError, OSError):
            pass  # `take` tells of the end
        finally:
            with self._changed:
                self._ended = True
                self._changed.notify()
            container.close()


def _whole_frames(stream: av.VideoStream, packet: av.Packet) -> list[av.VideoFrame]:
    """A lost packet costs frames, and the stream goes on."""
    try:
        return [decoded for decoded in stream.decode(packet) if not decoded.is_corrupt]
    except av.FFmpegError:
        return []
