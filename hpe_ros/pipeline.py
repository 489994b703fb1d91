"""The whole core: a frame goes in, and tracked people come out. It knows nothing of ROS."""

import time
from collections.abc import Callable, Collection
from dataclasses import replace

from hpe_ros.behaviour.describer import Describer
from hpe_ros.camera import Camera
from hpe_ros.common.continuity import JumpDetector
from hpe_ros.detect.detector import Detector
from hpe_ros.detect.loading import DetectorLoader, load_detector
from hpe_ros.detect.upright import detect_upright
from hpe_ros.errors import HpeError
from hpe_ros.fit.fitter import Fitter
from hpe_ros.focus import CameraMotion
from hpe_ros.frame import Detections, Frame
from hpe_ros.lift.lifter import Lifter
from hpe_ros.lift.locator import Locator
from hpe_ros.lift.sides import SideKeeper
from hpe_ros.looks import looks_behind
from hpe_ros.people import People
from hpe_ros.settings import Settings
from hpe_ros.stages import Matched, Sight
from hpe_ros.track.egomotion import Egomotion
from hpe_ros.track.tracker import Tracker


class Pipeline:
    """Follows the people in one camera's frames, in the stages of XNect (Mehta et al., 2019). Not thread-safe.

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
        settings = Settings() if settings is None else settings
        if not isinstance(settings, Settings):
            raise HpeError(f"A Pipeline takes Settings, such as Settings(model=...), not {type(settings).__name__}.")
        self.timings: dict[str, float] = {}  # seconds, for the parts of the last step
        self._report, self._loader = report, loader
        self._detector: Detector | None = None
        self._tracker = Tracker(settings, name)
        self._sides = SideKeeper()
        self._lifter = Lifter(settings.lifter)
        self._fitter = Fitter()
        self._describer = Describer()
        self._previous: Frame | None = None  # the frame that the next one may continue
        self._detecting = 0.0
        self._is_stream = False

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
        """Loads the model and warms it up for a stream of this size, so that the first steps are not slow.

        Without this, the first image is searched in full, as a single one is.
        """
        self._is_stream = True
        self.detector.warm_up(camera.width, camera.height)

    def unload(self) -> None:
        """The next image loads the model afresh."""
        self._detector = None

    def continue_ids_of(self, earlier: "Pipeline") -> None:
        """So that no id is used twice when this pipeline takes over from another."""
        self._tracker.table.next_id = earlier._tracker.table.next_id

    def reset(self) -> None:
        """Forgets everyone. Ids go on counting."""
        self._previous = None

    def clear_fallen(self, ids: Collection[int] | None = None) -> list[int]:
        """Forgets those who are fallen, or kept at the lens, or only those of them with these ids. Returns their ids.

        It is for a false alarm. Someone who is really there is found again, with a new id.
        """
        return self._tracker.forget_kept(ids)

    def step(self, frame: Frame) -> People:
        """The people in a frame.

        Tracks start afresh when time doesn't advance, or the calibration or the frame of reference changes.
        When the fixed frame jumps, as at an odometry reset, people move with it.
        """
        started = time.perf_counter()
        given, frame = frame, self._begin(frame)
        tracker, locator = self._tracker, self._locator

        camera_motion = self._egomotion.update(frame, tracker.last_boxes)
        tracker.predict(frame, camera_motion)
        detections = self._detect(frame, camera_motion)
        matched = tracker.associate(detections, frame)
        matched = self._sides.mend(matched)
        lifted = self._lifter.lift(matched, frame, *locator.up_for_lifting(frame))
        located = locator.locate(matched, lifted, frame, self.settings.person_height)
        motion = tracker.correct(matched, located, frame)
        tracker.weigh(looks_behind(detections), matched, located, motion, frame)
        bodies = self._fitter.fit(matched, located.poses)
        behaviour = self._describer.describe(matched, bodies, motion, _sight(matched, frame))
        people = tracker.report(matched, motion, bodies, behaviour, frame)

        self._previous = given
        if correction := self._jumps.correction:
            people = people.transformed(correction.inverse())
        self.timings = {"detect": self._detecting, "lift and track": time.perf_counter() - started - self._detecting}
        return people

    def _begin(self, frame: Frame) -> Frame:
        """The frame as the stages get it: checked, and with its poses in a fixed frame that never jumps."""
        if not isinstance(frame, Frame):
            raise HpeError(f"step takes a Frame, not {type(frame).__name__}. Frame.from_image makes one.")
        frame.check()
        if not _continues(frame, self._previous):
            self._tracker.clear()
            self._locator = Locator(frame)
            self._jumps = JumpDetector()
            self._egomotion = Egomotion()
        self._previous = None  # stays so if this step fails halfway
        if frame.pose:
            self._jumps.update(frame.stamp, frame.pose)
            if correction := self._jumps.correction:
                return replace(frame, pose=correction @ frame.pose, floor=frame.floor and correction @ frame.floor)
        return frame

    def _detect(self, frame: Frame, camera_motion: CameraMotion | None) -> Detections:
        started = time.perf_counter()
        detections = frame.detections
        if detections is None:
            focus = self._tracker.focus(frame, is_stream=self._is_stream and frame.continues)
            detections = detect_upright(self.detector, frame, replace(focus, camera_motion=camera_motion))
        self._detecting = time.perf_counter() - started
        return detections


def _sight(matched: Matched, frame: Frame) -> Sight:
    return Sight(matched.detections.keypoints[..., 2], frame.camera.fx, matched.elapsed)


def _continues(frame: Frame, previous: Frame | None) -> bool:
    if previous is None or not frame.continues or frame.stamp <= previous.stamp:
        return False
    return (
        frame.camera.is_like(previous.camera)
        and frame.quarter_turns == previous.quarter_turns
        and (frame.pose is None) == (previous.pose is None)
        and (frame.floor is None) == (previous.floor is None)
    )
