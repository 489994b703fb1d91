"""Builds one MarkerArray after another, and deletes the markers that are no longer drawn."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hpe_ros.messages.outputs.filling import fill_pose, fill_xyz
from hpe_ros.messages.outputs.output import Pool, Ports, Result

Colour = tuple[float, float, float, float]

# Far longer than a frame, so nothing blinks. It only clears up after a node that died, or a lost message.
_LIFETIME_SECONDS = 2


class MarkerArrayBuilder:
    """Call `add` for each marker of a frame, then `finish`. Message objects are reused from frame to frame."""

    def __init__(self, ports: Ports) -> None:
        self.kinds = ports.message("visualization_msgs/Marker")
        self._array = ports.message("visualization_msgs/MarkerArray")
        self._colour = ports.message("std_msgs/ColorRGBA")
        self._points = Pool(ports.message("geometry_msgs/Point"))
        self._markers: dict[tuple[str, int], Any] = {}
        self._drawn: dict[tuple[str, int], Any] = {}

    def colour(self, rgba: Sequence[float]) -> Any:
        """A ColorRGBA, from values of 0 to 1."""
        return self._colour(r=rgba[0], g=rgba[1], b=rgba[2], a=rgba[3])

    def add(self, namespace: str, number: int, kind: int, scale: Sequence[float], colour: Colour) -> Any:
        """A marker that keeps its fields from the last frame. Its kind and colour are fixed by its namespace."""
        key = namespace, number % 2**31
        marker = self._markers.pop(key, None)
        if marker is None:
            marker = self.kinds(ns=namespace, id=key[1], type=kind, color=self.colour(colour))
            marker.lifetime.sec = _LIFETIME_SECONDS
            fill_pose(marker.pose, (0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 1.0))
        fill_xyz(marker.scale, scale)
        self._drawn[key] = marker
        return marker

    def points(self, values: np.ndarray) -> list[Any]:
        """Points from (..., 3) metres. They are valid until the next frame."""
        rows = values.reshape(-1, 3).tolist()
        points = self._points.take(len(rows))
        for point, row in zip(points, rows, strict=True):
            point.x, point.y, point.z = row
        return points

    def finish(self, result: Result) -> Any:
        """The frame's MarkerArray."""
        deleted = [self.kinds(ns=ns, id=number, action=self.kinds.DELETE) for ns, number in self._markers]
        markers = [result.stamped(marker) for marker in (*deleted, *self._drawn.values())]
        self._markers, self._drawn = self._drawn, {}
        self._points.rewind()
        return self._array(markers=markers)
