"""The lifting network: a residual MLP with exponential moving averages of the person's past.

These memories decay with elapsed time, not with frames, so one network serves every frame rate. They are
weighted means, so they stay bounded however long a track lives.
"""

import torch
from torch import Tensor, nn

from hpe_ros.common.skeleton import JOINT_COUNT
from hpe_ros.lift import virtual_camera
from hpe_ros.lift.lifter import MEMORY_SHAPE

WIDTH = 320
MEMORY_SECONDS = (0.06, 0.2, 0.7, 3.0)  # time constants
MEMORY_WIDTH = MEMORY_SHAPE[1]  # the last channel is the total weight of what was remembered
_LONGEST_FRAME = 0.2  # seconds; a frame after a gap holds no more evidence than any other
_EMPTY_WEIGHT = 0.01  # makes an empty memory read as zero
_WEIGHT_GAIN = 4  # brings a memory's weight to the scale of its other channels

# The head starts at zero and its outputs stay near 1, so these give each its typical size.
_SHIFT_UNIT = 0.3  # metres
_TYPICAL_SPREAD = 0.5  # metres, of a body's keypoints about their middle
_LOG_SIZE_UNIT = 0.5
_TYPICAL_ERROR = 0.05


class Residual(nn.Module):
    """A pre-norm residual block of two linear layers."""

    def __init__(self) -> None:
        super().__init__()
        self.branch = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.branch(x)


class LifterNetwork(nn.Module):
    """Encodes a frame's keypoints, reads the memories of earlier frames, and decodes the pose."""

    seconds: Tensor

    def __init__(self) -> None:
        super().__init__()
        memory_size = len(MEMORY_SECONDS) * MEMORY_WIDTH
        self.register_buffer("seconds", torch.tensor(MEMORY_SECONDS)[:, None])
        self.embed = nn.Linear(virtual_camera.FEATURE_COUNT, WIDTH)
        self.encoder = nn.Sequential(Residual(), Residual())
        self.write = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, memory_size))
        self.read = nn.Linear(memory_size, WIDTH)
        self.decoder = nn.Sequential(Residual(), Residual(), Residual(), nn.LayerNorm(WIDTH))
        self.head = nn.Linear(WIDTH, 3 * JOINT_COUNT + 1 + 3 + JOINT_COUNT + 2)
        nn.init.zeros_(self.head.weight)

    def forward(self, features: Tensor, elapsed: Tensor, memory: Tensor) -> tuple[Tensor, ...]:
        """One frame for N people: joints (N, 17, 3), up (N, 3), errors (N, 19), and the memory for the next frame.

        `features` come from `lifter_features`, `elapsed` (N,) is in seconds, and `memory` starts at zero.
        """
        encoded, entry, kept = self._encode(features, elapsed)
        past = memory * kept
        return *self._decode(features, encoded, past), past + entry

    def sequences(self, features: Tensor, elapsed: Tensor, usable: Tensor) -> tuple[Tensor, ...]:
        """`forward` over (B, T) frames from an empty memory, without the memory."""
        encoded, entries, kept = self._encode(features, elapsed)
        entries = entries * usable[..., None, None]
        memory = torch.zeros_like(entries[:, 0])
        pasts = []
        for entry, share in zip(entries.unbind(1), kept.unbind(1), strict=True):
            pasts.append(memory * share)
            memory = pasts[-1] + entry
        return self._decode(features, encoded, torch.stack(pasts, 1))

    def _encode(self, features: Tensor, elapsed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The encoded frame, what it adds to each memory, and the share of each memory that is kept."""
        encoded = self.encoder(self.embed(features))
        written = self.write(encoded).float().reshape(*features.shape[:-1], len(MEMORY_SECONDS), MEMORY_WIDTH)
        rate = elapsed[..., None, None] / self.seconds
        weight = torch.sigmoid(written[..., -1:]) * (1 - torch.exp(-rate.minimum(_LONGEST_FRAME / self.seconds)))
        return encoded, torch.cat([written[..., :-1] * weight, weight], -1), torch.exp(-rate)

    def _decode(self, features: Tensor, encoded: Tensor, past: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Joints in the virtual camera in metres, gravity's up there, and the expected errors.

        The errors are each joint's in metres, the distance's as a ratio, and the mid-hip's sideways in metres.
        """
        weight = past[..., -1:]
        recalled = torch.cat([past[..., :-1] / (weight + _EMPTY_WEIGHT), _WEIGHT_GAIN * weight], -1).flatten(-2)
        hidden = self.decoder(encoded + self.read(recalled))
        with torch.autocast("cpu", enabled=False):
            shift, size, up, errors = self.head(hidden.float()).split([3 * JOINT_COUNT, 1, 3, JOINT_COUNT + 2], -1)
        shift = _SHIFT_UNIT * shift.reshape(*features.shape[:-1], JOINT_COUNT, 3)
        points = features[..., virtual_camera.POINTS].reshape(*features.shape[:-1], JOINT_COUNT, 2)
        # Seen joints start on their rays, so the network only has to learn depths and corrections.
        spread = features[..., virtual_camera.SPREAD, None, None]
        depth = _TYPICAL_SPREAD * torch.exp(_LOG_SIZE_UNIT * size)[..., None] / spread + shift[..., 2:]
        joints = torch.cat([points * spread * depth + shift[..., :2], depth], -1)
        return joints, nn.functional.normalize(up, dim=-1), _TYPICAL_ERROR * torch.exp(errors)
