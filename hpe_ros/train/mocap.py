"""Motion capture as bone directions, which fit a body of any proportions."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpe_ros.common.geometry import length, unit
from hpe_ros.errors import HpeError

# The directions of one pose. Limbs come in left, right pairs.
SPINE, NECK, HEAD_UP, SHOULDER_LINE, HIP_LINE = range(5)
UPPER_ARMS, FOREARMS, THIGHS, SHINS = (slice(left, left + 2) for left in (5, 7, 9, 11))
ARMS = slice(UPPER_ARMS.start, FOREARMS.stop)
LEGS = slice(THIGHS.start, SHINS.stop)

CMU_RATE_HZ = 12.0
HELD_OUT_EVERY = 8  # subjects whose number is a multiple of this are never trained on

_WALKING_SPEEDS = (0.7, 2.0)  # m/s

# Joint numbers in the file. The bones are the directions from HEAD_UP on, each from one joint to another.
_FILE_SHOULDERS = [4, 8]
_FILE_HIPS = [12, 16]
_FILE_BONES = np.array(
    [(2, 3), (8, 4), (16, 12), (4, 5), (8, 9), (5, 6), (9, 10), (12, 13), (16, 17), (13, 14), (17, 18)]
)
_FILE_HEAD = 3


@dataclass(frozen=True)
class Mocap:
    """Clips laid end to end, in a frame with z up."""

    names: np.ndarray
    starts: np.ndarray  # each clip's first frame
    lengths: np.ndarray  # each clip's number of frames
    directions: np.ndarray  # (frames, 13, 3)
    hips: np.ndarray  # (frames, 3) mid-hip, metres

    @staticmethod
    def load(path: Path) -> "Mocap":
        """Reads the .npz file that docs/lifter.md describes."""
        try:
            with np.load(path) as file:
                names, lengths = file["names"], file["lengths"].astype(int)
                joints, pelvis = _z_up_metres(file["joints_mm"]), _z_up_metres(file["pelvis_mm"])
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise HpeError(f"{path} is not a mocap file as docs/lifter.md describes it: {error}") from error
        shoulders, hips = joints[:, _FILE_SHOULDERS].mean(1), joints[:, _FILE_HIPS].mean(1)
        trunk = np.stack([shoulders - hips, joints[:, _FILE_HEAD] - shoulders], 1)
        bones = joints[:, _FILE_BONES[:, 1]] - joints[:, _FILE_BONES[:, 0]]
        directions = unit(np.concatenate([trunk, bones], 1))
        return Mocap(names, np.cumsum(lengths) - lengths, lengths, directions, pelvis + hips)

    @property
    def held_out(self) -> np.ndarray:
        """For each clip, whether training leaves its subject out."""
        return np.array([int(name.split("_")[0]) % HELD_OUT_EVERY == 0 for name in self.names])

    def frame_weights(self, clips: np.ndarray) -> np.ndarray:
        """How often to draw each frame of the chosen clips: rare postures and walking count extra."""
        height = self.directions[..., 2]  # 1 for a bone that points up, and -1 for one that hangs down
        lying = height[:, SPINE] < 0.4
        sitting = (height[:, THIGHS].min(1) > -0.5) & ~lying
        reaching = (height[:, UPPER_ARMS] + height[:, FOREARMS]).max(1) > 0.3
        speed = length(np.gradient(self.hips[:, :2], axis=0)) * CMU_RATE_HZ
        walking = (speed > _WALKING_SPEEDS[0]) & (speed < _WALKING_SPEEDS[1]) & (height[:, SPINE] > 0.95)
        return (1.0 + 0.5 * lying + sitting + reaching + 1.5 * walking) * np.repeat(clips, self.lengths)

    def resample(self, values: np.ndarray, clips: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """Per-frame `values` at fractional `frames` (B, T) of `clips` (B), by a Catmull-Rom spline."""
        last = self.lengths[clips, None] - 1
        frames = np.clip(frames, 0, last)
        whole = frames.astype(int)
        t = (frames - whole).astype(np.float32)[..., None]
        spline = np.array([[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]], np.float32) / 2
        weights = np.concatenate([np.ones_like(t), t, t * t, t * t * t], -1) @ spline
        rows = np.clip(whole[..., None] + np.arange(-1, 3), 0, last[..., None]) + self.starts[clips, None, None]
        blended = weights[..., None, :] @ values.reshape(len(values), -1)[rows]
        return blended.reshape(*frames.shape, *values.shape[1:])


def _z_up_metres(y_up_mm: np.ndarray) -> np.ndarray:
    return y_up_mm[..., [2, 0, 1]].astype(np.float32) / 1000
