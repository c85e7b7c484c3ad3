"""Finds each edge's label a place beside its edge, clear of nodes, edges and other labels."""

from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum

import numpy as np

from .obstacles import Obstacles
from .scene import Arrow, Mark, Points, Shape, bounds, moved

# Shares of the way along an edge, from its middle outward.
_STOPS = 0.5 + np.array([0, *(side * step for step in range(1, 11) for side in (-1, 1))]) * 0.042
_MIDDLE = 9  # how many of the stops count as the middle
_BESIDE = 1.5
_CLEAR, _WELL_CLEAR = 2.5, 7.0  # of other edges, so that a reader knows which one is meant


class Place(IntEnum):
    """How good a label's place is, from best to worst."""

    ALONE = 0
    NEAR_ANOTHER_EDGE = 1
    ON_ITS_EDGE = 2
    ON_ANOTHER_EDGE = 3
    ON_A_NODE_OR_LABEL = 4


def place_labels(
    labels: Mapping[Hashable, list[Mark]], arrows: list[Arrow], shapes: Iterable[Shape]
) -> tuple[list[Mark], Place]:
    """Return the labels in their places, and the worst fit among them.

    A label without room beside its edge interrupts the edge, on a white ground.
    """
    if not labels:
        return [], Place.ALONE
    ink, obstacles = _Ink(arrows), Obstacles(shapes)
    marks: list[Mark] = []
    worst = Place.ALONE
    # Short edges have the fewest places to offer, so they choose first.
    for index in sorted(range(len(arrows)), key=lambda i: len(arrows[i].track)):
        if label := labels.get(arrows[index].owner):
            half = np.ptp(bounds(label), axis=0) / 2
            fit, spot = _best(_spots(arrows[index].track, half), half, index, ink, obstacles)
            obstacles.add(Shape("rectangle", spot, 2 * half + (5, 1), "#ffffff"))
            if fit >= Place.ON_ITS_EDGE:
                marks.append(Shape("rectangle", spot, 2 * half + 1, "#ffffff"))
            marks += moved(label, *spot)
            worst = max(worst, fit)
    return marks, worst


class _Ink:
    """The points of all arrows, sorted from left to right."""

    def __init__(self, arrows: list[Arrow]) -> None:
        points = np.vstack([*(x.track for x in arrows), *(x.head() for x in arrows)])
        counts = [*(len(x.track) for x in arrows), *[3] * len(arrows)]
        order = np.argsort(points[:, 0], kind="stable")
        self._x, self._y = points[order].T.copy()
        self._whose = np.repeat([*range(len(arrows))] * 2, counts)[order]
        self._is_head = order >= len(points) - 3 * len(arrows)

    def judge(self, spot: Points, half: Points, own: int) -> tuple[Place, int]:
        """Return how a label fits there, and how much of other edges it covers."""
        (x, y), reach = spot, half + _WELL_CLEAR
        first, last = self._x.searchsorted([x - reach[0], x + reach[0]])
        near = first + np.flatnonzero(np.abs(self._y[first:last] - y) < reach[1])
        gaps = np.maximum(np.abs(self._x[near] - x) - half[0], np.abs(self._y[near] - y) - half[1])
        others = self._whose[near] != own
        if covered := np.count_nonzero((gaps < _CLEAR) & others | (gaps < 1) & self._is_head[near]):
            return Place.ON_ANOTHER_EDGE, int(covered)
        if (gaps < 0).any():
            return Place.ON_ITS_EDGE, 0
        return Place.NEAR_ANOTHER_EDGE if others.any() else Place.ALONE, 0


def _best(
    spots: Points, half: Points, own: int, ink: _Ink, obstacles: Obstacles
) -> tuple[Place, Points]:
    best, chosen = (Place.ON_A_NODE_OR_LABEL, 0), spots[0]
    for spot in spots:
        judged = ink.judge(spot, half, own)
        if judged < best and not obstacles.under(spot - half - 1, spot + half + 1):
            best, chosen = judged, spot
            if judged[0] == Place.ALONE:
                break
    return best[0], chosen


def _spots(track: Points, half: Points) -> Points:
    """List centres for a label, best first: on either side of the edge, and then on it."""
    at = np.clip(np.round(_STOPS * (len(track) - 3)).astype(int), 1, len(track) - 2)
    along = track[at + 1] - track[at - 1]
    across = along[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
    # The lower side comes first: where edges converge downward, that is their outside.
    across *= np.where(across @ [-0.05, 1] < 0, -1, 1)[:, None]
    offset = across * (np.abs(across) @ (half + np.array([_BESIDE, 0])) + 1.6)[:, None]
    lower, upper = track[at] - offset, track[at] + offset
    return np.vstack(
        [lower[:_MIDDLE], upper[:_MIDDLE], lower[_MIDDLE:], upper[_MIDDLE:], track[at]]
    )
