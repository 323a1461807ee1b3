"""Rectangles in a frame."""

from typing import NamedTuple


class Box(NamedTuple):
    """Coordinates are fractions of the upright frame's width and height."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_center(cls, x: float, y: float, width: float, height: float) -> Box:
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return max(0.0, self.right - self.left)

    @property
    def height(self) -> float:
        return max(0.0, self.bottom - self.top)

    @property
    def area(self) -> float:
        return self.width * self.height

    @property
    def center(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def intersect(self, other: Box) -> Box:
        return Box(
            max(self.left, other.left),
            max(self.top, other.top),
            min(self.right, other.right),
            min(self.bottom, other.bottom),
        )

    def measure_overlap(self, other: Box) -> float:
        """Return the intersection's share of the smaller box."""
        return self.intersect(other).area / max(min(self.area, other.area), 1e-9)


FULL_FRAME = Box(0.0, 0.0, 1.0, 1.0)
