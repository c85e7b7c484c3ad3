"""Finds each edge's label a place beside its edge, clear of nodes, edges and other labels."""

from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum

import numpy as np

from .scene import Arrow, Mark, Points, Shape, bounds, moved

_STOPS = 0.5 + np.array([0, *(side * step for step in range(1, 11) for side in (-1, 1))]) * 0.042
_BESIDE = 1.5
_FROM_OTHERS = 3.5  # more than from its own edge, so that a reader knows which is meant
_BLOCKED = 1e6


class Touch(IntEnum):
    NOTHING = 0
    EDGE = 1
    NODE_OR_LABEL = 2


def place_labels(
    labels: Mapping[Hashable, list[Mark]], arrows: list[Arrow], shapes: Iterable[Shape]
) -> tuple[list[Mark], Touch]:
    """Return the labels in their places, and the worst that any of them touches.

    A label without room beside its edge interrupts the edge, on a white ground.
    """
    if not labels:
        return [], Touch.NOTHING
    tracks = {arrow.owner: arrow.track for arrow in arrows}
    ink = np.vstack([*tracks.values(), *(arrow.head() for arrow in arrows)])
    whose = np.repeat([*range(len(arrows)), -1], [*map(len, tracks.values()), 3 * len(arrows)])
    index = {owner: position for position, owner in enumerate(tracks)}
    obstacles = list(shapes)
    marks: list[Mark] = []
    worst = Touch.NOTHING
    # Short edges have the fewest places to offer, so they choose first.
    for owner in sorted(labels, key=lambda x: len(tracks[x])):
        half = np.ptp(bounds(labels[owner]), axis=0) / 2
        spots = _spots(tracks[owner], half)
        on_edge = np.arange(len(spots)) >= 2 * len(_STOPS)
        low, high = spots.min(axis=0) - half - 8, spots.max(axis=0) + half + 8
        near = np.flatnonzero(((ink > low) & (ink < high)).all(axis=1))
        own = whose[near] == index[owner]
        costs = _crossings(spots, half + _FROM_OTHERS, ink[near[~own]])
        costs += np.where(on_edge, 0.5, _crossings(spots, half + 0.5, ink[near[own]]))
        costs += _BLOCKED * _overlaps(spots, half + 1, obstacles)
        best = int(costs.argmin())
        if costs[best] >= 1:
            worst = max(worst, Touch.NODE_OR_LABEL if costs[best] >= _BLOCKED else Touch.EDGE)
        obstacles.append(ground := Shape("rectangle", spots[best], 2 * half + 1, "#ffffff"))
        marks += [ground] * bool(costs[best]) + moved(labels[owner], *spots[best])
    return marks, worst


def _spots(track: Points, half: Points) -> Points:
    """List centres for a label, best first: on either side of the edge, and then on it."""
    at = np.clip(np.round(_STOPS * (len(track) - 3)).astype(int), 1, len(track) - 2)
    along = track[at + 1] - track[at - 1]
    across = along[:, ::-1] * [-1, 1] / np.maximum(np.hypot(*along.T), 1e-9)[:, None]
    # The lower side comes first: where edges converge downward, that is their outside.
    across *= np.where(across @ [-0.05, 1] < 0, -1, 1)[:, None]
    offset = across * (np.abs(across) @ half + _BESIDE + 1)[:, None]
    beside = np.stack([track[at] - offset, track[at] + offset], axis=1)
    return np.vstack([beside.reshape(-1, 2), track[at]])


def _crossings(spots: Points, half: Points, ink: Points) -> Points:
    across, up = (np.abs(spots[:, None, i] - ink[:, i]) < half[i] for i in (0, 1))
    return np.asarray((across & up).sum(axis=1), dtype=float)


def _overlaps(spots: Points, half: Points, shapes: list[Shape]) -> Points:
    centres, sizes = np.array([(shape.centre, shape.size) for shape in shapes]).swapaxes(0, 1)
    boxed = (np.abs(spots[:, None] - centres) < half + sizes / 2).all(axis=2).any(axis=0)
    overlaps = np.zeros(len(spots))
    for shape in (shapes[i] for i in np.flatnonzero(boxed)):
        overlaps += shape.reach(np.clip(shape.centre, spots - half, spots + half)) < 1
    return overlaps
