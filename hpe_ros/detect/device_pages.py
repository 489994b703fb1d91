"""Paints pages and runs a network on a torch device. On a GPU, the frame goes up once, and only people come back."""

from collections.abc import Callable
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from hpe_ros.detect.mosaic import MOST_VIEWS, PADDING_GREY, Page

_VIEW_SIZE = 10  # the target rectangle, and the affine map from the page to the image
_WARM_UP_RUNS = 3
_MOST_IMAGE_SIZES = 8


class DevicePages:
    """`network` takes a (1, height, width, 3) uint8 tensor, which is always the same one, and gives candidates."""

    def __init__(
        self, network: Callable[[Tensor], Tensor], size: tuple[int, int], device: str, description: str
    ) -> None:
        self.fixed_size: tuple[int, int] | None = size
        self.description = description
        self._network, self._device = network, torch.device(device)
        self._stream = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None
        with self._on_stream():
            self._page = torch.zeros((1, size[1], size[0], 3), dtype=torch.uint8, device=self._device)
            self._views = torch.zeros((MOST_VIEWS, _VIEW_SIZE), device=self._device)
            self._columns, self._rows = (torch.arange(side, device=self._device) + 0.5 for side in size)
        self._host_views = self._pinned(self._views)
        self._host_candidates: Tensor | None = None
        self._programs: dict[tuple[int, ...], tuple[Tensor, Tensor, Callable[[], Tensor]]] = {}

    def read(self, image: np.ndarray, pages: list[Page]) -> list[np.ndarray]:
        with torch.no_grad(), self._on_stream():
            host_image, device_image, run = self._program(image.shape)
            np.copyto(host_image.numpy(), image)
            device_image.copy_(host_image, non_blocking=True)
            return [self._read_page(page, run) for page in pages]

    def paint(self, image: Tensor) -> Tensor:
        """Views don't overlap, so summing over them picks each pixel's own. Every shape is fixed."""
        left, top, right, bottom, *affine = self._views.T[..., None]
        across = ((self._columns > left) & (self._columns < right)).float()
        down = ((self._rows > top) & (self._rows < bottom)).float()
        grid = [
            (down.T @ (across * (a * self._columns + c)) + (down * b * self._rows).T @ across) * (2 / side) - 1
            for (a, b, c), side in ((affine[:3], image.shape[1]), (affine[3:], image.shape[0]))
        ]
        pixels = torch.nn.functional.grid_sample(
            image.permute(2, 0, 1)[None].float(),
            torch.stack(grid, -1)[None],
            padding_mode="border",
            align_corners=False,
        )
        return self._page.copy_(torch.where(down.T @ across > 0.5, pixels + 0.5, PADDING_GREY).permute(0, 2, 3, 1))

    def _read_page(self, page: Page, run: Callable[[], Tensor]) -> np.ndarray:
        table = self._host_views.numpy()
        table[:] = 0
        for row, view in zip(table, page.views, strict=False):
            row[:] = *view.target, *view.page_to_image()
        self._views.copy_(self._host_views, non_blocking=True)
        candidates = run()
        if self._host_candidates is None:
            self._host_candidates = self._pinned(candidates)
        self._host_candidates.copy_(candidates, non_blocking=True)
        if self._stream:
            self._stream.synchronize()
        return self._host_candidates.numpy().copy()

    def _program(self, shape: tuple[int, ...]) -> tuple[Tensor, Tensor, Callable[[], Tensor]]:
        """For one image size: the pinned buffer, the device's buffer, and what turns that into candidates."""
        if shape not in self._programs:
            if len(self._programs) >= _MOST_IMAGE_SIZES:
                del self._programs[next(iter(self._programs))]
            image = torch.zeros(shape, dtype=torch.uint8, device=self._device)
            self._programs[shape] = self._pinned(image), image, self._captured(lambda: self._network(self.paint(image)))
        return self._programs[shape]

    def _captured(self, work: Callable[[], Tensor]) -> Callable[[], Tensor]:
        if not self._stream:
            return work
        for _ in range(_WARM_UP_RUNS):  # lazy allocations can't be captured
            work()
        self._stream.synchronize()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self._stream, capture_error_mode="thread_local"):
            output = work()

        def replay() -> Tensor:
            graph.replay()
            return output

        return replay

    def _pinned(self, like: Tensor) -> Tensor:
        return torch.zeros(like.shape, dtype=like.dtype, pin_memory=self._stream is not None)

    def _on_stream(self) -> torch.cuda.StreamContext | nullcontext:
        return torch.cuda.stream(self._stream) if self._stream else nullcontext()
