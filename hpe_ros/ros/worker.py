"""The thread that processes the newest image, while the executor goes on receiving."""

import gc
import threading
import time
from collections import deque

from hpe_ros.camera import Camera
from hpe_ros.common.tuning import release_freed_memory
from hpe_ros.errors import Caution, HpeError
from hpe_ros.frame import Frame
from hpe_ros.messages.camera_check import CameraCheck
from hpe_ros.messages.health import ERROR, WARN, Fault
from hpe_ros.messages.outputs.output import Result
from hpe_ros.messages.rate_check import RateCheck
from hpe_ros.people import People
from hpe_ros.pipeline import Pipeline
from hpe_ros.ros.inputs import Arrival, Inputs
from hpe_ros.ros.mailbox import Mailbox
from hpe_ros.ros.managed_node import ManagedNode
from hpe_ros.settings import Settings

_HUNG_SECONDS = 2.0
_HUNG_RATIO, _RECENT_FRAMES = 2.0, 5  # a slow model hangs when it takes this many times as long as it lately has
_STALE_SECONDS = 5.0  # a result that took longer is withheld
_FAILURES_BEFORE_RELOAD = 3
_CLOCK_OFFSET_SECONDS = 1.0
_CLOCK_ADVICE = (
    "The images' stamps are over a second from this node's clock. Synchronise the clocks, or set use_sim_time."
)
_WARNING_SECONDS = 2.0  # that a warning outlasts its frame; it must bridge the gap to the next
_JOIN_SECONDS = 1.0
_FRAME_SUBJECTS = ("image", "order", "tf", "camera", "inference")


class Worker:
    def __init__(self, node: ManagedNode, settings: Settings) -> None:
        self.mailbox: Mailbox[Arrival] = Mailbox()
        self.inputs: Inputs | None = None  # while the node is active
        self.settings = settings
        self._node, self._health = node, node.health
        self._camera_check = CameraCheck()
        self._rate_check = RateCheck()
        self._stepping = threading.Lock()  # the pipeline is not thread-safe
        self._busy_since: float | None = None
        self._durations: deque[float] = deque(maxlen=_RECENT_FRAMES)
        self._usual_seconds = 0.0  # the longest of those
        self._failures = 0
        self._prepared: tuple | None = None
        self._frame_id = ""

    def start(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._thread = threading.Thread(target=self._run, name="hpe_worker", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """A thread that is hung, or building an engine, is left behind. It publishes nothing more.

        The thread frees the model as it ends.
        """
        self.mailbox.close()
        if hasattr(self, "_thread"):
            self._thread.join(_JOIN_SECONDS)
        self._health.facts.pop("runtime", None)
        self._health.forget("model", "hung", *_FRAME_SUBJECTS)

    def clear_fallen(self) -> list[int]:
        """`Pipeline.clear_fallen`, between two frames."""
        if not self._stepping.acquire(timeout=self._hung_seconds):
            raise HpeError("Inference hangs, so nobody was cleared.")
        try:
            return self._pipeline.clear_fallen()
        finally:
            self._stepping.release()

    def report(self, message: str) -> None:
        if isinstance(message, Caution):
            self._node.get_logger().warning(message)
        else:
            self._node.get_logger().info(message)
        self._health.facts["loading"] = message

    def watch(self) -> None:
        if loading := self._health.facts.get("loading"):
            self._health.problem("model", WARN, f"Not ready yet. {loading}", seconds=1, logged=False)
        since = self._busy_since
        if since and time.monotonic() - since > self._hung_seconds:
            self._health.problem(
                "hung", ERROR, "Inference hangs, and no people are published. Restart the node if it lasts.", seconds=1
            )

    @property
    def _hung_seconds(self) -> float:
        return min(max(_HUNG_SECONDS, _HUNG_RATIO * self._usual_seconds), _STALE_SECONDS)

    def _run(self) -> None:
        try:
            self._work()
        finally:
            self._pipeline.unload()
            self._pipeline.reset()
            gc.collect()  # a few objects in a cycle hold a model's memory and threads, and Python can't know that
            release_freed_memory()

    def _work(self) -> None:
        try:
            # Most of the warm-up holds for any size of image, and needn't wait for the first.
            self._load(Camera.assumed(640, 480))
        except Exception as error:
            self._node.fail(error if isinstance(error, HpeError) else HpeError(f"The model can't be loaded: {error!r}"))
            return
        while arrival := self.mailbox.take():
            try:
                if inputs := self.inputs:
                    self._process(inputs, arrival)
            except Fault as fault:
                # Among good frames, one bad frame is a warning.
                level = fault.level if time.monotonic() - self._health.last_result > 0.5 else WARN
                self._health.problem(fault.subject, level, str(fault), seconds=2 + self._usual_seconds)
            except Exception as error:
                self._recover(error)

    def _load(self, camera: Camera) -> None:
        self._health.facts["loading"] = f"Loading {self.settings.model}"
        try:
            self._pipeline.prepare(camera)
            release_freed_memory()
            self._health.facts["runtime"] = self._pipeline.detector.description
        finally:
            self._health.facts.pop("loading", None)
            self._health.clear("model")

    def _process(self, inputs: Inputs, arrival: Arrival) -> None:
        pipeline, health = self._pipeline, self._health
        frame, header = inputs.frame(arrival)
        assert frame.image is not None
        pipeline.settings = self.settings
        if self._prepare(frame.upright_camera) and (newer := self.mailbox.take(timeout=0)):
            health.counts["dropped"] += 1
            return self._process(inputs, newer)
        if header.camera_frame != self._frame_id:
            self._frame_id = header.camera_frame
            pipeline.reset()

        people, elapsed = self._step(frame)
        if elapsed > _STALE_SECONDS:
            raise Fault("inference", f"A frame took {elapsed:.1f} s, and its result was too old to publish.")
        doubt = ""
        if inputs.builder.settings.check_camera:
            doubt = self._camera_check.check(frame, people, bool(self._node.get_parameter("use_sim_time").value))
        with self._node.publishing:
            if self.inputs is inputs and self._node.active and self._node.outputs:
                self._node.outputs.publish(Result(people, header, frame.camera, frame.image))

        age = (arrival.clock - header.stamp) / 1e9
        health.result(age, elapsed, age + time.monotonic() - arrival.monotonic)
        health.facts["runtime"] = pipeline.detector.description
        health.soften(*_FRAME_SUBJECTS)
        health.clear("hung")
        warnings = {
            "picture": doubt,
            "rate": self._rate_check.check(frame.stamp),
            "clock": _CLOCK_ADVICE if abs(age) > _CLOCK_OFFSET_SECONDS else "",
        }
        for subject, warning in warnings.items():
            if warning:
                health.problem(subject, WARN, warning, seconds=_WARNING_SECONDS + self._usual_seconds)

    def _step(self, frame: Frame) -> tuple[People, float]:
        """The people, and the seconds that they took."""
        started = self._busy_since = time.monotonic()
        try:
            with self._stepping:
                people = self._pipeline.step(frame)
        finally:
            self._busy_since = None
        self._failures = 0
        self._durations.append(time.monotonic() - started)
        self._usual_seconds = max(self._durations)
        return people, self._durations[-1]

    def _prepare(self, camera: Camera) -> bool:
        """Returns whether it took time."""
        wanted = (camera.width, camera.height, self.settings.detector_key)
        if wanted == self._prepared:
            return False
        self._load(camera)
        self._prepared = wanted
        return True

    def _recover(self, error: Exception) -> None:
        self._health.counts["failed"] += 1
        self._health.problem(
            "inference", ERROR, f"Processing failed, and no people are published: {error!r}", seconds=2
        )
        self._failures += 1
        if self._failures == _FAILURES_BEFORE_RELOAD or self._failures % 100 == 0:
            self._pipeline.unload()
            self._prepared = None
