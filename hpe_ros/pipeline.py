"""The whole core: a frame goes in, and tracked people come out. It knows nothing of ROS."""

import time
from collections.abc import Callable

from hpe_ros.camera import Camera
from hpe_ros.detect.detector import Detector
from hpe_ros.detect.loading import DetectorLoader, load_detector
from hpe_ros.detect.upright import detect_upright
from hpe_ros.frame import Frame
from hpe_ros.people import People
from hpe_ros.settings import Settings
from hpe_ros.track.tracker import Tracker


class Pipeline:
    """Follows the people in one camera's frames. Not thread-safe.

    `name` tells this camera's person names from another's. `report` hears of slow work, such as a download.
    The model is loaded by `prepare` or by the first image, so frames of keypoints need none.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        name: str = "camera",
        report: Callable[[str], None] = lambda _: None,
        loader: DetectorLoader = load_detector,
    ) -> None:
        self.timings: dict[str, float] = {}  # seconds, for each stage of the last step
        self._tracker = Tracker(settings or Settings(), name)
        self._report, self._loader = report, loader
        self._detector: Detector | None = None
        self._setup: tuple | None = None

    @property
    def settings(self) -> Settings:
        return self._tracker.settings

    @settings.setter
    def settings(self, settings: Settings) -> None:
        if settings.detector_key != self.settings.detector_key:
            self.unload()
        self._tracker.settings = settings

    @property
    def detector(self) -> Detector:
        if self._detector is None:
            self._detector = self._loader(self.settings, self._report)
        return self._detector

    def prepare(self, camera: Camera) -> None:
        """Loads the model and warms it up for this image size, so that the first steps are not slow."""
        self.detector.warm_up(camera.width, camera.height)

    def unload(self) -> None:
        """The next image loads the model afresh."""
        self._detector = None

    def continue_ids_of(self, earlier: "Pipeline") -> None:
        self._tracker.roster.next_id = earlier._tracker.roster.next_id

    def reset(self) -> None:
        """Forgets everyone. Ids go on counting."""
        self._setup = None

    def step(self, frame: Frame) -> People:
        """Tracks start afresh when time doesn't advance, or the image's size or the frame of reference changes."""
        frame.check()
        started = time.perf_counter()
        tracker, camera = self._tracker, frame.camera
        setup = (camera, frame.pose is None, frame.floor is None, frame.quarter_turns)
        elapsed = frame.stamp - tracker.roster.stamp
        fresh = setup != self._setup or elapsed <= 0 or not frame.continues
        if fresh:
            tracker.start(frame)
        self._setup = None  # stays so if this step fails halfway
        expected = tracker.predict(frame)
        predicted = time.perf_counter()
        detections = frame.detections
        if detections is None:
            detections = detect_upright(self.detector, frame, tracker.focus(frame, expected, fresh))
        detected = time.perf_counter()
        people = tracker.update(frame, expected, detections)
        self._setup = setup
        self.timings = {
            "detect": detected - predicted,
            "lift and track": time.perf_counter() - detected + predicted - started,
        }
        return people
