"""A line of characters in a picture, and the straight, evenly lit strip that is cut along it."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from softgauge.arrays import Array

ROWS = 28  # of a strip
HIGH, WIDE = 20, 26  # a character's height in a strip's rows, and the same length in its columns
STEP = 4  # columns from one opinion of the reader to the next
CELL = (4, 8)  # rows and columns from one opinion of the finder to the next


@dataclass(frozen=True)
class Line:
    """Its ends are the (x, y) of its middle. `lean` is how far right a stem's foot lies, in heights."""

    start: Array
    end: Array
    height: float
    lean: float = 0.0
    light: bool = False  # light characters on a dark ground

    @property
    def length(self) -> float:
        return float(np.hypot(*(self.end - self.start)))

    @property
    def along(self) -> Array:
        return (self.end - self.start) / self.length

    @property
    def down(self) -> Array:
        """From a character's top to its foot."""
        x, y = self.along
        return self.height * np.array([self.lean * x - y, self.lean * y + x])

    def longer(self, heights: float) -> Line:
        more = heights * self.height * self.along
        return replace(self, start=self.start - more, end=self.end + more)

    def corners(self) -> Array:
        half = self.down / 2
        return np.array([self.start - half, self.end - half, self.end + half, self.start + half])

    def placing(self, zoom: int = 1) -> Array:
        """The matrix that takes a strip's (column, row, 1) to the picture."""
        across, down = self.along * self.height / WIDE / zoom, self.down / HIGH / zoom
        return np.column_stack([across, down, self.start - down * (ROWS * zoom - 1) / 2])

    def cut(self, grey: Array, zoom: int = 1) -> Array:
        """Straight, with dark characters. Large ones are averaged down, which also removes noise."""
        columns = STEP * max(round(self.length / self.height * WIDE / STEP), 1) * zoom
        finer = int(np.clip(self.height / HIGH / zoom + 0.7, 1, 8))
        placing = self.placing(zoom) @ [
            [1 / finer, 0, 0.5 / finer - 0.5],
            [0, 1 / finer, 0.5 / finer - 0.5],
            [0, 0, 1],
        ]
        flags = cv2.WARP_INVERSE_MAP | (cv2.INTER_LINEAR if finer > 1 else cv2.INTER_CUBIC)
        size = (columns * finer, ROWS * zoom * finer)
        fine = cv2.warpAffine(grey, placing, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        strip = cv2.resize(fine, (columns, ROWS * zoom), interpolation=cv2.INTER_AREA)
        return 255 - strip if self.light else strip


def contrasted(grey: Array, window: tuple[int, int] = (33, 21)) -> Array:
    """The same contrast everywhere, whatever the light, except where there is only noise."""
    detail = grey - cv2.boxFilter(grey, cv2.CV_32F, window)
    return detail / cv2.sqrt(cv2.blur(detail * detail, window) + 9)
