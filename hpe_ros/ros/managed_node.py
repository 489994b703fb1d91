"""What the pose node and the fusion node share: a lifecycle that starts itself, parameters and outputs."""

import threading
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from hpe_ros.errors import HpeError
from hpe_ros.messages.health import ERROR, OK, Health
from hpe_ros.messages.node_settings import LifecycleSettings, OutputSettings
from hpe_ros.ros.bond import Bond
from hpe_ros.ros.parameters import Parameters
from hpe_ros.ros.ports import RosPorts
from hpe_ros.ros.publishing import Outputs

_DIAGNOSTICS_SECONDS = 0.5
_FAILURE_SECONDS = 5.0  # for which one failed callback stays on /diagnostics


class ManagedNode(LifecycleNode):
    """Subclasses fill in `configure`, `activate`, `deactivate` and `clean_up`. The last two must bear repeating."""

    def __init__(self, name: str, groups: list[type], **options: Any) -> None:
        super().__init__(name, **options)
        self.fatal: HpeError | None = None  # why the process should end
        self.health = Health(self._log)
        self.steady_clock = Clock(clock_type=ClockType.STEADY_TIME)  # keeps going when simulated time stops
        self.outputs: Outputs | None = None
        self.publishing = threading.Lock()  # held while a result goes out, so that none follows a deactivation
        self.active = False
        self._ports = RosPorts(self)
        self.settings = Parameters(
            self, [*groups, OutputSettings, LifecycleSettings], lambda: self.outputs is not None, self.settings_changed
        )
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._diagnosing = self.create_timer(_DIAGNOSTICS_SECONDS, self._diagnose, clock=self.steady_clock)
        self._bond = None if self.settings[LifecycleSettings].autostart else self._make_bond()
        self.create_service(Trigger, "~/release_follow", self._release_follow)
        change_state = next(service for service in self.services if service.srv_type is ChangeState)
        change_state.callback = partial(self._answer_change, change_state.callback)

    def autostart(self) -> None:
        """Configures and activates the node, unless a lifecycle manager is to do it."""
        if self.settings[LifecycleSettings].autostart and self.trigger_configure() == TransitionCallbackReturn.SUCCESS:
            self.trigger_activate()

    def fail(self, error: HpeError) -> None:
        """A node that starts itself has nobody to configure it again, so it ends."""
        if self.settings[LifecycleSettings].autostart:
            self.fatal = error
        else:
            self.health.problem("start", ERROR, str(error))

    def report_failure(self, error: Exception) -> None:
        """For an error that a callback raised."""
        self._report_error(error)
        # rclpy never frees a callback group after a message that it can't convert, so no callback would run again.
        if not self.default_callback_group.can_execute(self._diagnosing):
            self.fatal = HpeError(f"A message can't be read, and ROS delivers nothing after that: {error!r}")

    def configure(self) -> None:
        raise NotImplementedError

    def activate(self) -> None:
        raise NotImplementedError

    def deactivate(self) -> None:
        raise NotImplementedError

    def clean_up(self) -> None:
        raise NotImplementedError

    def watch(self) -> None:
        """Called before each report on /diagnostics."""

    def settings_changed(self, names: set[str]) -> None:
        """Called after these parameters have been set."""
        if self.outputs:
            with self.publishing:
                self.outputs.settings = self.settings[OutputSettings]
                if "follow_id" in names:
                    self.outputs.follow_lock.restart(self.outputs.settings.follow_id)

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        def configure() -> None:
            self.health.clear("start")
            self.outputs = Outputs(self._ports, self.settings[OutputSettings], self.health)
            self.configure()

        return self._attempt(configure, undo=self.stop)

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self.active = True
        if self._bond:
            self._bond.start()
        return self._attempt(self.activate, undo=self._pause)

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        return self._wind_down(self._pause)

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        return self._wind_down(self.stop)

    on_shutdown = on_error = on_cleanup

    def stop(self) -> None:
        """Returns to the unconfigured state, from any other."""
        self._pause()
        self.clean_up()
        if self.outputs:
            self.outputs.close()
        self.outputs = None
        self._ports.close()

    def _pause(self) -> None:
        with self.publishing:
            self.active = False
        if self._bond:
            self._bond.end()
        self.deactivate()

    def _make_bond(self) -> Bond | None:
        try:
            return Bond(self, self.steady_clock)
        except HpeError:
            advice = "Install it, or give Nav2's lifecycle manager bond_timeout: 0.0."
            self.get_logger().warning(f"The ROS package bond is missing, so the node makes no bond. {advice}")
            return None

    def _attempt(self, action: Callable[[], None], undo: Callable[[], None]) -> TransitionCallbackReturn:
        """rclpy swallows an exception in a transition, so it is reported here."""
        try:
            action()
        except Exception as error:
            undo()
            self.fail(error if isinstance(error, HpeError) else HpeError(f"{type(error).__name__}: {error}"))
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _wind_down(self, action: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            action()
        except Exception as error:
            self._report_error(error)
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _answer_change(self, change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        """rclpy raises on a transition that the state doesn't have, and the client would wait for ever."""
        try:
            return change(request, response)
        except RuntimeError as error:
            self.get_logger().warning(f"The lifecycle transition {request.transition.id} was refused: {error}")
            response.success = False
            return response

    def _release_follow(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if not self.outputs:
            return Trigger.Response(success=False, message="The node is not configured.")
        with self.publishing:  # so no goal follows the reply
            released = self.outputs.follow_lock.release()
        message = f"Released the id {released}." if released else "Nobody was being followed."
        self.get_logger().info(message)
        return Trigger.Response(success=True, message=message)

    def _report_error(self, error: Exception) -> None:
        place = traceback.extract_tb(error.__traceback__)[-1]
        message = f"A callback failed in {Path(place.filename).name}, line {place.lineno}: {error!r}"
        self.health.problem("callback", ERROR, message, seconds=_FAILURE_SECONDS)

    def _diagnose(self) -> None:
        try:
            self.watch()
        except Exception as error:  # the report must still go out
            self._report_error(error)
        level, message, values = self.health.summary()
        status = DiagnosticStatus(
            level=bytes([level]),
            name=self.get_fully_qualified_name(),
            message="Not active" if level == OK and not self.active else message,
            hardware_id=values.get("runtime", "hpe_ros"),
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _log(self, level: int, message: str) -> None:
        # rclpy ties a severity to each line of code that logs.
        if level == ERROR:
            self.get_logger().error(message)
        elif level == OK:
            self.get_logger().info(message)
        else:
            self.get_logger().warning(message)
