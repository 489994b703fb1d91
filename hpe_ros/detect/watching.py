"""What can be known of a new image before any network runs: where people have moved, and what else has changed."""

from typing import NamedTuple

import cv2
import numpy as np

from hpe_ros.common import images
from hpe_ros.detect import flow
from hpe_ros.detect.carrying import Carried
from hpe_ros.detect.change import ChangeDetector
from hpe_ros.focus import CameraMotion, Focus

# Seconds between overviews: when something has changed, and when nothing has. Shorter notices someone near sooner.
_OVERVIEW_PERIOD, _IDLE_OVERVIEW_PERIOD = 0.1, 0.3
_CHANGED_SHARE = 0.002  # of the image, from which something has


class News(NamedTuple):
    changed: np.ndarray | None  # a mask, from `ChangeDetector`; None where everything counts as changed
    grey_scale: float  # of the image that the flow ran on, to the whole one
    camera_shift: np.ndarray | None  # (2,) image pixels that the middle of the scene has moved by

    @property
    def changed_share(self) -> float:
        return 1.0 if self.changed is None else cv2.countNonZero(self.changed) / self.changed.size


ALL_NEW = News(None, 1.0, None)


class Watcher:
    """For one stream. Set `people` to each frame's result."""

    def __init__(self) -> None:
        self.people = Carried.zeros(0)
        self._grey: np.ndarray | None = None
        self._changes = ChangeDetector()
        self._overview_age = np.inf
        self._has_changed = True  # since the last overview

    def wants_overview(self, news: News, elapsed: float) -> bool:
        """Whether this frame is to show the whole image. Ask once a frame."""
        self._overview_age += elapsed
        self._has_changed |= news.changed_share > _CHANGED_SHARE
        if self._overview_age + elapsed / 2 < (_OVERVIEW_PERIOD if self._has_changed else _IDLE_OVERVIEW_PERIOD):
            return False
        self._overview_age, self._has_changed = 0.0, False
        return True

    def update(self, image: np.ndarray, focus: Focus, elapsed: float) -> News:
        """Carries `people` into this image."""
        camera = focus.camera_motion or CameraMotion(images.small_grey(image))
        if camera.is_cut:
            self._overview_age = np.inf
        before, self._grey = self._grey, camera.grey
        scale = self._grey.shape[1] / image.shape[1]
        self.people = self.people.tracked(focus)
        motion = camera.transform
        if before is not None:
            flowed = flow.follow(before, self._grey, self.people.detections, scale, elapsed)
            self.people.move(flowed, elapsed)
        changed = self._changes.update(self._grey, motion, self.people.box * scale)
        if motion is None:
            return News(changed, scale, None)
        middle = np.array(self._grey.shape[::-1]) / 2
        return News(changed, scale, (motion @ (*middle, 1) - middle) / scale)
