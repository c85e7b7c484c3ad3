"""Says which shapes are in the way of an arrow or a label."""

from collections.abc import Hashable, Iterable

import numpy as np

from .scene import NORMS, Arrow, Points, Shape


class Obstacles:
    """Shapes, with their boxes in arrays so that far ones cost nothing."""

    def __init__(self, shapes: Iterable[Shape]) -> None:
        self._shapes = list(shapes)
        self._boxes = np.array([shape.corners().ravel() for shape in self._shapes]).reshape(-1, 4).T

    def add(self, shape: Shape) -> None:
        self._shapes.append(shape)
        self._boxes = np.column_stack([self._boxes, shape.corners().ravel()])

    def under(self, low: Points, high: Points) -> bool:
        """Say whether a box touches any shape."""
        return any(x.reach(np.clip(x.centre, low, high)) < 1 for x in self._boxed(low, high))

    def near(self, arrow: Arrow, gap: float) -> list[Hashable]:
        """List the nodes, other than its ends, that `arrow` comes within about `gap` of."""
        xs, ys = arrow.track.T
        found = []
        for shape in self._boxed(arrow.track.min(axis=0) - gap, arrow.track.max(axis=0) + gap):
            if shape.owner in arrow.owner:
                continue
            half = shape.size / 2 + gap
            close = (np.abs(xs - shape.centre[0]) < half[0]) & (
                np.abs(ys - shape.centre[1]) < half[1]
            )
            if close.any():
                relative = (arrow.track[close] - shape.centre) / half
                if np.linalg.norm(relative, NORMS[shape.form], axis=1).min() < 1:
                    found.append(shape.owner)
        return found

    def _boxed(self, low: Points, high: Points) -> list[Shape]:
        left, bottom, right, top = self._boxes
        meeting = (left < high[0]) & (right > low[0]) & (bottom < high[1]) & (top > low[1])
        return [self._shapes[index] for index in np.flatnonzero(meeting)]
