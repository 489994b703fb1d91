"""The files of one run, each of which fails alone."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from hpe_ros.common.files import writing
from hpe_ros.common.interrupts import Interrupted
from hpe_ros.errors import HpeError
from hpe_ros.io.earlier_file import EarlierFile
from hpe_ros.io.output_checks import BAG, JSON_LIST, PICTURE, RESULTS, VIDEO, check_outputs
from hpe_ros.io.sinks import CocoSink, PictureSink, ResultSink, Sink, Step, VideoSink
from hpe_ros.io.standard_output import is_standard_output


class Output:
    """One file that is being written. After a failure it takes no more, and `problem` says what happened."""

    def __init__(self, path: Path, close: Callable[[], None], name: str = "") -> None:
        """`name` is for messages, where `path` is a scratch file."""
        self.problem = ""
        self._name = name or ("to standard output" if is_standard_output(path) else str(path))
        self._path = None if is_standard_output(path) else path
        self._close = close
        self._earlier: EarlierFile | None = None

    @contextmanager
    def guard(self) -> Iterator[None]:
        """For each block that writes to the file."""
        if self._path and self._earlier is None:
            self._earlier = EarlierFile(self._path)
        try:
            with writing(self._name):
                yield
        except BrokenPipeError:
            raise Interrupted(signal.SIGPIPE) from None
        except HpeError as error:
            with suppress(OSError, HpeError):
                self._close()
            self.problem = f"{error} {self._earlier.restore() if self._earlier else ''}".strip()

    def close(self) -> None:
        """Finishes the file, and only then lets go of the one that it replaces."""
        if self.problem or (self._path and self._earlier is None):
            return
        with suppress(Interrupted), self.guard():
            self._close()
        if self._earlier and not self.problem:
            self._earlier.discard()


class SinkOutput(Output):
    """An output that takes a run's steps."""

    def __init__(self, path: Path, sink: Sink, name: str = "") -> None:
        super().__init__(path, sink.close, name)
        self._sink = sink

    def add(self, step: Step) -> None:
        """Never raises for a file that can't be written."""
        with self.guard():
            self._sink.add(step)


@dataclass(frozen=True)
class Targets:
    """The files that a run is asked to write. For one image, `results` or `video` may name a picture."""

    results: Path | None = None
    video: Path | None = None
    coco: Path | None = None
    bag: Path | None = None

    @property
    def use_standard_output(self) -> bool:
        """Whether one of them is `-`."""
        return is_standard_output(self.results) or is_standard_output(self.coco)

    def open(
        self, inputs: Iterable[Path | str], rate: float, one_image: bool = False, stdout: BinaryIO | None = None
    ) -> list[SinkOutput]:
        """Checks all, and touches none. `rate` is the video's, in Hz, and `stdout` is where `-` goes."""
        named = [(self.results, RESULTS), (self.video, VIDEO), (self.coco, JSON_LIST), (self.bag, BAG)]
        wanted = [
            (path, PICTURE if kind in (RESULTS, VIDEO) and path.suffix.lower() in PICTURE.suffixes else kind)
            for path, kind in named
            if path
        ]
        for path, kind in wanted:
            if kind is PICTURE and not one_image:
                raise HpeError(f"The picture {path} can show only one frame. Add --frames 1, or use --video OUT.mp4.")
            if kind is RESULTS and path.suffix.lower() in VIDEO.suffixes and not self.video:
                raise HpeError(f"--output writes JSON, and {path} is a video's name. Did you mean --video?")
        check_outputs(wanted, inputs)
        outputs = []
        for path, kind in wanted:
            target = stdout if stdout and is_standard_output(path) else path
            sink: Sink
            if kind is RESULTS:
                sink = ResultSink(target)
            elif kind is JSON_LIST:
                sink = CocoSink(target)
            elif kind is VIDEO:
                sink = VideoSink(path, rate)
            elif kind is PICTURE:
                sink = PictureSink(path)
            else:
                from hpe_ros.io.bag_writer import BagSink  # slow to import

                sink = BagSink(path)
            outputs.append(SinkOutput(path, sink))
        return outputs
