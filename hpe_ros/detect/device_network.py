"""Paints mosaics and runs a network on a torch device. The image goes up once, and only proposals come back."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hpe_ros.detect.mosaic import MOST_TILES, PADDING_GREY, Mosaic
from hpe_ros.runtime.gpu import Stream

_TILE_COLUMNS = 10  # the target rectangle (4), then the affine map from the mosaic to the image (6)
_MOST_IMAGE_SIZES = 8  # each keeps two copies of an image and a CUDA graph


class _Program(NamedTuple):
    """What is prepared for one size of image."""

    host_image: Tensor
    device_image: Tensor
    run: Callable[[], Tensor]  # paints a mosaic from `device_image`, and gives its proposals


class DeviceNetwork:
    """A MosaicNetwork of one fixed size, whose painting and inference replay as one CUDA graph."""

    def __init__(
        self, network: Callable[[Tensor], Tensor], size: tuple[int, int], device: str, description: str
    ) -> None:
        """`network` takes a (1, height, width, 3) uint8 tensor, which is always the same one, and gives proposals."""
        self.fixed_size: tuple[int, int] | None = size
        self.is_fast = True
        self.description = description
        self._network = network
        self._stream = Stream(device)
        width, height = size
        with self._stream.current():
            self._canvas = torch.zeros((1, height, width, 3), dtype=torch.uint8, device=device)
            self._tiles = torch.zeros((1 + MOST_TILES, _TILE_COLUMNS), device=device)  # row 0 stands for padding
            self._tile_numbers = torch.arange(1 + MOST_TILES, dtype=torch.float32, device=device)[:, None]
            self._x = torch.arange(width, device=device) + 0.5  # pixel centres
            self._y = torch.arange(height, device=device) + 0.5
        self._host_tiles = self._stream.host_buffer(self._tiles)
        self._host_proposals: Tensor | None = None
        self._programs: dict[tuple[int, ...], _Program] = {}

    def read(self, image: np.ndarray, mosaics: list[Mosaic]) -> list[np.ndarray]:
        with torch.no_grad(), self._stream.current():
            program = self._program(image.shape)
            np.copyto(program.host_image.numpy(), image)
            program.device_image.copy_(program.host_image, non_blocking=True)
            return [self._read_one(mosaic, program) for mosaic in mosaics]

    def _read_one(self, mosaic: Mosaic, program: _Program) -> np.ndarray:
        table = self._host_tiles.numpy()
        table[:] = 0
        for number, tile in enumerate(mosaic.tiles, start=1):
            table[number] = [*tile.target, *tile.mosaic_to_image()]
        self._tiles.copy_(self._host_tiles, non_blocking=True)
        proposals = program.run()
        if self._host_proposals is None:
            self._host_proposals = self._stream.host_buffer(proposals)
        self._host_proposals.copy_(proposals, non_blocking=True)
        self._stream.wait()
        return self._host_proposals.numpy().copy()

    def _program(self, shape: tuple[int, ...]) -> _Program:
        if shape not in self._programs:
            if len(self._programs) >= _MOST_IMAGE_SIZES:
                oldest = next(iter(self._programs))
                del self._programs[oldest]
            image = torch.zeros(shape, dtype=torch.uint8, device=self._stream.device)
            run = self._stream.captured(lambda: self._network(self._paint(image)))
            self._programs[shape] = _Program(self._stream.host_buffer(image), image, run)
        return self._programs[shape]

    def _paint(self, image: Tensor) -> Tensor:
        """Backward warping with bilinear sampling: each pixel looks up its tile's map, and follows it to the image."""
        numbers = self._tile_of_each_pixel()
        a, b, c, d, e, f = self._tiles[:, 4:][numbers].unbind(-1)
        x, y = self._x, self._y[:, None]
        u = a * x + b * y + c
        v = d * x + e * y + f
        height, width = image.shape[:2]
        grid = torch.stack([u * (2 / width) - 1, v * (2 / height) - 1], -1)
        pixels = torch.nn.functional.grid_sample(
            image.permute(2, 0, 1)[None].float(), grid[None], padding_mode="border", align_corners=False
        )
        painted = torch.where(numbers > 0, pixels + 0.5, PADDING_GREY)  # the copy to uint8 rounds down
        return self._canvas.copy_(painted.permute(0, 2, 3, 1))

    def _tile_of_each_pixel(self) -> Tensor:
        """(height, width) rows of the tile table. Tiles don't overlap, so a sum over them picks each pixel's own."""
        left, top, right, bottom = self._tiles[:, :4].split(1, dim=1)
        in_columns = ((self._x > left) & (self._x < right)).float()
        in_rows = ((self._y > top) & (self._y < bottom)).float()
        # A GPU may multiply matrices in TF32, whose 11 bits hold these small whole numbers, but no coordinate.
        return (in_rows.T @ (in_columns * self._tile_numbers)).long()
