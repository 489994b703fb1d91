"""Video files, through PyAV."""

import re
from collections.abc import Iterator
from pathlib import Path

import av

from hpe_ros.camera import Camera
from hpe_ros.errors import HpeError
from hpe_ros.frame import Frame
from hpe_ros.io.sources.display import Display, video_stream
from hpe_ros.io.sources.source import Skipped, Source, plausible_rate

_MATROSKA, _MP4, _AVI, _FLV, _TRANSPORT = "matroska", "mov", "avi", "flv", "mpegts"  # FFmpeg's names
_MATROSKA_FRAMING = 128  # bytes; the most that the headers of a cluster and a block take between two packets
_UNKNOWN_COUNT = 1 << 30  # what FFmpeg leaves in the header of an AVI that it wrote to a pipe
_REORDER_SECONDS = 1.0  # a longer step back is a clock that restarts
_END_TOLERANCE = 0.1  # seconds, and two frames more, since the last packets may not say how long they last


def open_video(path: Path, calibration: Camera | None) -> Source:
    """A video's frames, with its own stamps. Damaged ones are skipped, and a cut file raises after its last frame."""
    try:
        # An absolute path can't be mistaken for a URL, and a playlist may name only files.
        container = av.open(str(path.absolute()), container_options={"protocol_whitelist": "file"})
    except OSError as error:
        raise HpeError(f"Can't read {path}: {error.strerror}.") from error
    except av.FFmpegError as error:
        raise HpeError(
            f"{path} can't be opened as a video. It is of another kind, or was cut short before its index."
        ) from error
    video = _Video(path, container, calibration)
    return Source(video.frames(), video.count, video.rate, [path])


class _Video:
    def __init__(self, path: Path, container: av.container.InputContainer, calibration: Camera | None) -> None:
        self._path = path
        self._container = container
        self._kind = container.format.name.split(",")[0]
        self._stream = stream = video_stream(container, str(path))
        stream.codec_context.thread_type = "AUTO"
        self._display = Display(stream, calibration)
        # AVI counts empty slots as frames, and a raw stream's average is only FFmpeg's default.
        has_average = self._kind != _AVI and stream.start_time is not None
        self.rate = plausible_rate(stream.average_rate if has_average else None, stream.guessed_rate)
        self._indexed = len(stream.index_entries) if self._kind in (_MP4, _AVI) else 0  # these list every packet
        self.count = self._count()
        self._damaged = False
        self._packets_read = 0
        self._end_read = 0.0  # seconds, over all streams

    def frames(self) -> Iterator[Frame | Skipped]:
        """After damage, a gap in the stamps is lost frames, which keep their numbers. Before, it is a varying rate."""
        read = lost = 0
        period = 1 / self.rate
        stamp = -period
        with self._container:
            for decoded, shown in self._timed(self._decoded()):
                if self._damaged and shown is not None and stamp - _REORDER_SECONDS < shown <= stamp:
                    continue  # out of order, so it has been counted as lost
                before, stamp = stamp, shown if shown is not None and shown > stamp else stamp + period
                missing = round((stamp - before) / period) - 1 if self._damaged else 0
                for _ in range(min(missing, self.count or 1)):
                    lost += 1
                    yield Skipped(f"{self._path} is damaged between {max(before, 0):.2f} and {stamp:.2f} s.")
                if decoded.is_corrupt:
                    lost += 1
                    yield Skipped(f"{self._path} is damaged at {stamp:.2f} s.")
                else:
                    read += 1
                    yield self._display.frame(decoded, stamp)
            is_cut = self._packets_read < self._indexed or self._end_read < self._declared_end() - 2 * period
        if not read:
            raise HpeError(f"{self._path} holds no frame that can be decoded.")
        if is_cut or (self._damaged and not lost):
            expected = f" of {self.count}" if self.count and self.count > read else ""
            raise HpeError(f"{self._path} is damaged or was cut short: it gave {read}{expected} frames.")

    def _timed(self, frames: Iterator[av.VideoFrame]) -> Iterator[tuple[av.VideoFrame, float | None]]:
        """Seconds from the stream's start. A raw stream has no times, and AVI only those of decoding."""
        start = None if self._kind == _AVI else self._stream.start_time
        tick = self._stream.time_base or 0
        for decoded in frames:
            ticks = decoded.dts if self._kind == _AVI else decoded.pts
            start = ticks if start is None else start
            yield decoded, None if ticks is None or start is None else float((ticks - start) * tick)

    def _decoded(self) -> Iterator[av.VideoFrame]:
        for packet in self._packets():
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self._damaged = True

    def _packets(self) -> Iterator[av.Packet | None]:
        """The video's packets, and then None, which drains the decoder."""
        reached = 0  # bytes into the file
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    self._end_read = max(
                        self._end_read, (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                    )
                if self._kind == _MATROSKA and packet.pos is not None:
                    # Its demuxer passes over damage to the next cluster, and flags nothing.
                    self._damaged |= 0 < reached < packet.pos - _MATROSKA_FRAMING
                    has_additions = packet.has_sidedata("matroska_block_additional")  # such as alpha; of unknown size
                    reached = 0 if has_additions else max(reached, packet.pos) + packet.size
                if packet.stream is self._stream:
                    self._packets_read += packet.pos is not None
                    self._damaged |= packet.is_corrupt
                    # A transport stream also flags whole packets, where two recordings were joined.
                    if packet.size and (not packet.is_corrupt or self._kind == _TRANSPORT):
                        yield packet
        except av.FFmpegError:
            self._damaged = True
        yield None

    def _declared_end(self) -> float:
        """The second that the packets must reach, by the header. Other containers' durations are FFmpeg's estimates."""
        if self._kind == _AVI and self.count:
            return float(self._stream.frames * (self._stream.time_base or 0)) - _END_TOLERANCE
        if self._kind in (_MATROSKA, _FLV):
            return (self._container.duration or 0) / av.time_base - _END_TOLERANCE
        return 0.0

    def _count(self) -> int | None:
        """Exact where the container lists its frames, and otherwise from the video's duration."""
        stream = self._stream
        if stream.frames == _UNKNOWN_COUNT:
            return None
        if self._kind == _MP4:  # a file trimmed without encoding starts with frames that aren't shown
            return sum(not entry.is_discard for entry in stream.index_entries) or None
        if self._kind == _AVI:  # its index is at the end, so a cut file has only the header's count
            return (self._indexed if stream.duration == stream.frames else stream.frames) or None
        return stream.frames or round(self._seconds() * self.rate) or None

    def _seconds(self) -> float:
        stream = self._stream
        tick = float(stream.time_base or 0)
        if stream.duration:
            return stream.duration * tick
        end = (self._container.duration or 0) / av.time_base
        if tagged := re.fullmatch(r"(\d+):(\d+):(\d+\.\d+)", stream.metadata.get("DURATION", "")):
            end = min(end, 3600 * int(tagged[1]) + 60 * int(tagged[2]) + float(tagged[3]))  # the sound may be longer
        return max(end - (stream.start_time or 0) * tick, 0)
