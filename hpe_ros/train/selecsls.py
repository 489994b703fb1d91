"""A bottom-up pose network on a SelecSLS trunk, after the description in Mehta et al., XNect (2020)."""

import torch
from torch import Tensor, nn

from hpe_ros.train.pose_maps import CHANNELS, HEAT

# The stem's widths; for each level at strides 8, 16 and 32 its blocks' width and number; and the head's width.
SIZES = {
    "small": ((16, 32), ((32, 2), (64, 2), (96, 2)), 64),
    "medium": ((32, 48), ((64, 2), (128, 3), (192, 2)), 96),
    "large": ((32, 64), ((128, 3), (256, 4), (384, 2)), 128),
}
_HEAT_PRIOR_LOGIT = -4.0  # the heat maps' initial bias, as for any focal loss: nearly every cell is empty


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Block(nn.Module):
    """3x3, 1x1, 3x3, 1x1, 3x3. A 1x1 mixes the three 3x3 results with the output of the level's first block."""

    def __init__(self, inputs: int, width: int, first: bool) -> None:
        super().__init__()
        half = width // 2
        self.one = _convolution(inputs, width, 3, stride=2 if first else 1)
        self.two = nn.Sequential(_convolution(width, width, 1), _convolution(width, half, 3))
        self.three = nn.Sequential(_convolution(half, width, 1), _convolution(width, half, 3))
        self.mix = _convolution(2 * width if first else 3 * width, width, 1)

    def forward(self, x: Tensor, *skip: Tensor) -> Tensor:
        one = self.one(x)
        two = self.two(one)
        return self.mix(torch.cat([one, two, self.three(two), *skip], 1))


class Level(nn.Module):
    """The blocks at one stride. The first halves the resolution, and feeds each later one by a long-range skip."""

    def __init__(self, inputs: int, width: int, blocks: int) -> None:
        super().__init__()
        self.first = Block(inputs, width, first=True)
        self.rest = nn.ModuleList(Block(width, width, first=False) for _ in range(blocks - 1))

    def forward(self, x: Tensor) -> Tensor:
        x = skip = self.first(x)
        for block in self.rest:
            x = block(x, skip)
        return x


class Trunk(nn.Module):
    """Images (B, 3, H, W) to features at strides 8, 16 and 32. `size` is a key of SIZES."""

    def __init__(self, size: str) -> None:
        super().__init__()
        stem, levels, _ = SIZES[size]
        self.widths = [width for width, _ in levels]
        self.stem = nn.Sequential(_convolution(3, stem[0], 3, 2), _convolution(stem[0], stem[1], 3, 2))
        self.levels = nn.ModuleList(
            Level(inputs, *level) for inputs, level in zip([stem[1], *self.widths], levels, strict=False)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        features = [self.stem(x)]
        for level in self.levels:
            features.append(level(features[-1]))
        return features[1:]


class PoseNetwork(nn.Module):
    """The trunk, a feature pyramid (FPN) down to stride 8, and a head that gives the maps of `pose_maps`.

    Its input is BGR (B, 3, H, W) from 0 to 255, with sides that are multiples of 32.
    """

    def __init__(self, size: str) -> None:
        super().__init__()
        _, _, width = SIZES[size]
        self.trunk = Trunk(size)
        self.sides = nn.ModuleList(_convolution(inputs, width, 1) for inputs in self.trunk.widths)
        self.blend = _convolution(width, width, 3)
        self.maps = nn.Conv2d(width, CHANNELS, 1)
        assert self.maps.bias is not None
        nn.init.normal_(self.maps.weight, std=0.01)
        nn.init.zeros_(self.maps.bias)
        nn.init.constant_(self.maps.bias[HEAT], _HEAT_PRIOR_LOGIT)

    def forward(self, image: Tensor) -> Tensor:
        # The first layer's batch norm takes care of the pixels' range.
        *finer, x = (side(features) for side, features in zip(self.sides, self.trunk(image), strict=True))
        for features in reversed(finer):
            x = features + nn.functional.interpolate(x, scale_factor=2.0)
        return self.maps(self.blend(x))
