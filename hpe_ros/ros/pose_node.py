"""The pose node: images in, tracked people out."""

from typing import Any

from std_srvs.srv import Trigger

from hpe_ros.detect.loading import DetectorLoader, load_detector
from hpe_ros.errors import HpeError
from hpe_ros.messages.node_settings import InputSettings, OutputSettings
from hpe_ros.pipeline import Pipeline
from hpe_ros.ros.camera_finder import CameraFinder, is_image_given
from hpe_ros.ros.inputs import Inputs
from hpe_ros.ros.managed_node import ManagedNode
from hpe_ros.ros.process import run_nodes
from hpe_ros.ros.worker import Worker
from hpe_ros.settings import Settings


class PoseNode(ManagedNode):
    """One camera's pipeline as a lifecycle node. Several in one process can share a model through `loader`."""

    def __init__(self, loader: DetectorLoader = load_detector, **options: Any) -> None:
        super().__init__("pose", [Settings, InputSettings], **options)
        self._loader = loader
        self._pipeline: Pipeline | None = None  # outlives a clean-up without its model, so that ids are never reused
        self._worker: Worker | None = None
        self._finder = None if is_image_given(self) else CameraFinder(self)
        self.create_service(Trigger, "~/clear_fallen", self._clear_fallen)

    def configure(self) -> None:
        """The model loads in the worker's thread, so that /diagnostics can tell of a download or a build."""
        inputs, view = self.settings[InputSettings], self.settings[OutputSettings].view_frame
        if view and view in (inputs.fixed_frame, inputs.base_frame, inputs.camera_frame):
            raise HpeError(f"view_frame must be a new frame, and {view} is one of the robot's.")
        name = self.get_fully_qualified_name()
        before = self._pipeline
        self._worker = Worker(self, self.settings[Settings])
        self._pipeline = Pipeline(self.settings[Settings], name, self._worker.report, self._loader)
        if before:
            self._pipeline.continue_ids_of(before)
        self._worker.start(self._pipeline)

    def activate(self) -> None:
        assert self._worker
        image = self._finder.topic if self._finder else self.resolve_topic_name("image")
        settings, view = self.settings[InputSettings], self.settings[OutputSettings].view_frame
        self._worker.inputs = Inputs(self, image, settings, view, self.health, self._worker.mailbox, self.steady_clock)

    def deactivate(self) -> None:
        if self._finder:
            self._finder.pause()
        if self._worker and (inputs := self._worker.inputs):
            self._worker.inputs = None
            inputs.close()

    def clean_up(self) -> None:
        if self._worker:
            self._worker.stop()
        self._worker = None

    def watch(self) -> None:
        if self._worker:
            self._worker.watch()
        if self.active and self._finder and self._finder.refresh():
            self.deactivate()
            self.activate()

    def settings_changed(self, names: set[str]) -> None:
        super().settings_changed(names)
        if self._worker:
            self._worker.settings = self.settings[Settings]
            if inputs := self._worker.inputs:
                inputs.builder.settings = self.settings[InputSettings]

    def _clear_fallen(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            if not self._worker:
                raise HpeError("The node is not configured.")
            ids = self._worker.clear_fallen()
        except HpeError as error:
            return Trigger.Response(success=False, message=str(error))
        message = f"Cleared the ids {', '.join(map(str, ids))}." if ids else "Nobody is fallen or held at the lens."
        self.get_logger().info(message)
        return Trigger.Response(success=True, message=message)


def main() -> int:
    return run_nodes(lambda: [PoseNode()])
