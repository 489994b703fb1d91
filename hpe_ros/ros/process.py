"""Runs nodes as a process that starts and stops cleanly."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from hpe_ros.common.tuning import tune_process
from hpe_ros.errors import HpeError


def run_nodes(create: Callable[[], list[Any]]) -> int:
    """Each node has `autostart`, `stop`, `report_failure`, and `fatal`, which ends the process when it is set.

    Signals only set a flag. rclpy's own handler would end the context under threads that are publishing.
    """
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    tune_process()
    nodes: list[Any] = []
    try:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
        except Exception as error:  # rclpy doesn't export its type
            raise HpeError(f"ROS refused the arguments or the parameter file: {error}") from error
        nodes = create()
        executor = SingleThreadedExecutor()
        for node in nodes:
            executor.add_node(node)
            node.autostart()
        while not stopping.is_set() and not any(node.fatal for node in nodes):
            spin_once(executor)
        failure = next((node.fatal for node in nodes if isinstance(node.fatal, HpeError)), None)
    except HpeError as error:
        failure = error
    for node in nodes:
        node.stop()
        node.destroy_node()
    rclpy.try_shutdown()
    if failure:
        print(f"hpe_ros: {failure}", file=sys.stderr, flush=True)
    if threading.active_count() > 1:  # a worker inside native code would crash the interpreter's exit
        sys.stdout.flush()
        os._exit(bool(failure))
    return int(bool(failure))


def spin_once(executor: SingleThreadedExecutor, seconds: float = 0.2) -> None:
    """Runs one callback. rclpy raises its error out of the executor without saying whose it was, so all nodes tell."""
    try:
        executor.spin_once(timeout_sec=seconds)
    except Exception as error:
        nodes: list[Any] = executor.get_nodes()
        for node in nodes:
            node.report_failure(error)
