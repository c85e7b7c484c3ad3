"""Gives every edge a route that is checked to be clear of other nodes."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from .diagram import Edge, Ends
from .layout import Shapes, detour
from .scene import NORMS, Arrow

_STRAIGHT_GAP = 4.0
# Graphviz's curves now and then cut a corner; another gap, or straight pieces, cure that.
_ATTEMPTS = (("true", 6), ("true", 4), ("true", 8), ("polyline", 5))


def routes(shapes: Shapes, edges: Mapping[Ends, Edge], offered: list[Arrow]) -> list[Arrow]:
    """Take the offered arrow for an edge if it is clear, else a straight one, else a detour."""
    obstacles = _Obstacles(shapes)
    by_ends = {arrow.owner: arrow for arrow in offered}
    return [
        replace(by_ends[ends], pen=edge.pen)
        if ends in by_ends and not obstacles.near(by_ends[ends], 1)
        else _route(obstacles, ends, edge)
        for ends, edge in edges.items()
    ]


class _Obstacles:
    def __init__(self, shapes: Shapes) -> None:
        self.shapes, self._names = shapes, list(shapes)
        self._centres = np.array([shape.centre for shape in shapes.values()])
        self._halves = np.array([shape.size / 2 for shape in shapes.values()])

    def near(self, arrow: Arrow, gap: float) -> list[Hashable]:
        """List the nodes, other than its ends, that `arrow` comes within about `gap` of."""
        low, high = arrow.track.min(axis=0) - gap, arrow.track.max(axis=0) + gap
        boxed = (self._centres + self._halves > low) & (self._centres - self._halves < high)
        found = []
        for index in np.flatnonzero(boxed.all(axis=1)):
            if (name := self._names[index]) not in arrow.owner:
                relative = (arrow.track - self._centres[index]) / (self._halves[index] + gap)
                if np.linalg.norm(relative, NORMS[self.shapes[name].form], axis=1).min() < 1:
                    found.append(name)
        return found


def _route(obstacles: _Obstacles, ends: Ends, edge: Edge) -> Arrow:
    shapes, blocking = obstacles.shapes, []
    if ends[0] != ends[1]:
        arrow = _straight(shapes, ends, edge)
        if not (blocking := obstacles.near(arrow, _STRAIGHT_GAP)):
            return arrow
    # Graphviz takes cubic time in the nodes that it is shown, so show only those in the way.
    shown = {name: shapes[name] for name in (*ends, *blocking)}
    for splines, gap in _ATTEMPTS:
        while True:
            arrow = detour(shown, ends, edge, splines, gap)
            more = {x: shapes[x] for x in obstacles.near(arrow, _STRAIGHT_GAP) if x not in shown}
            if not more:
                break
            shown |= more
        if not obstacles.near(arrow, 1):
            break
    return arrow


def _straight(shapes: Shapes, ends: Ends, edge: Edge) -> Arrow:
    parent, child = shapes[ends[0]], shapes[ends[1]]
    start, tip = parent.rim(child.centre), child.rim(parent.centre)
    base = tip - (tip - start) / np.hypot(*(tip - start)) * edge.pen.head_length
    return Arrow(np.linspace(start, base, 4), tip, edge.pen, ends)
