"""Guillotine packing of tiles into mosaics, by best area fit."""

from collections.abc import Iterable

from hpe_ros.detect.mosaic import MOST_TILES, Look, Mosaic, Rectangle, Tile

GUTTER = 4  # pixels of padding between tiles
_SMALLEST_GAP = (40, 72)  # width and height; a smaller one holds nobody
_LEAST_FIT = 0.85  # a tile that nearly fits is shrunk, which is cheaper than more mosaic


class Packer:
    """Fills the mosaics of one frame. Each tile splits its gap in two: what is below it, and what is to its right."""

    def __init__(self, sizes: Iterable[tuple[int, int]], spare_sizes: Iterable[tuple[int, int]] = ()) -> None:
        """A mosaic of the next spare size is only added for a tile that fits nowhere else."""
        self._spare_sizes = iter(spare_sizes)
        self._mosaics: list[Mosaic] = []
        self._gaps: list[tuple[Rectangle, Mosaic]] = []
        for size in sizes:
            self._add(size)

    @property
    def mosaics(self) -> list[Mosaic]:
        return [mosaic for mosaic in self._mosaics if mosaic.tiles]

    @property
    def free_area(self) -> int:
        return sum(gap.width * gap.height for gap, _ in self._gaps)

    def largest_gap(self) -> Rectangle | None:
        return max((gap for gap, _ in self._gaps), key=lambda gap: gap.width * gap.height, default=None)

    def grow(self) -> bool:
        """Adds a spare mosaic, if there is one."""
        size = next(self._spare_sizes, None)
        if size:
            self._add(size)
        return size is not None

    def place(self, look: Look) -> bool:
        """Into the smallest gap that holds it. Returns whether there was one."""
        across, down = look.size
        while True:
            options = []
            for index, (gap, mosaic) in enumerate(self._gaps):
                most = min(mosaic.width / across, mosaic.height / down, 1)
                fit = min(gap.width / across, gap.height / down, 1)
                if fit >= _LEAST_FIT * most:
                    options.append((gap.width * gap.height, index, fit))
            if options:
                _, index, fit = min(options)
                self._put(index, look, fit)
                return True
            if not self.grow():
                return False

    def fill(self, gap: Rectangle, look: Look) -> None:
        """Into this gap, shrunk if need be."""
        index = next(index for index, (other, _) in enumerate(self._gaps) if other is gap)
        across, down = look.size
        self._put(index, look, min(gap.width / across, gap.height / down, 1))

    def _add(self, size: tuple[int, int]) -> None:
        self._mosaics.append(Mosaic(*size, []))
        self._gaps.append((Rectangle(0, 0, *size), self._mosaics[-1]))

    def _put(self, index: int, look: Look, fit: float) -> None:
        gap, mosaic = self._gaps.pop(index)
        across, down = (max(int(fit * side + 1e-6), 1) for side in look.size)
        target = Rectangle(gap.left, gap.top, gap.left + across, gap.top + down)
        mosaic.tiles.append(Tile(look.area, target, look.turns))
        if len(mosaic.tiles) == MOST_TILES:
            self._gaps = [entry for entry in self._gaps if entry[1] is not mosaic]
            return
        beside = gap._replace(left=target.right + GUTTER)
        below = gap._replace(top=target.bottom + GUTTER)
        if beside.width >= _SMALLEST_GAP[0]:
            below = below._replace(right=target.right)
        for part in (beside, below):
            if part.width >= _SMALLEST_GAP[0] and part.height >= _SMALLEST_GAP[1]:
                self._gaps.append((part, mosaic))


def whole_image(size: tuple[int, int], most_width: float, most_height: float) -> Look:
    """An overview within these mosaic pixels."""
    return Look(Rectangle(0, 0, *size), min(most_width / size[0], most_height / size[1]))
