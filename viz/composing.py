"""Composes the scene for one diagram, or for a panel of several with nodes in the same places."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from .diagram import WRAP, Diagram, Node, describe
from .edge_labels import Place, place_labels
from .layout import Shapes, layered
from .lettering import block, coloured, probability_bars, stack
from .options import Options, keyed
from .pinning import distinct_pins, pinned
from .routing import routes
from .scene import (
    FONT_SIZE,
    NORMS,
    SMALL_FONT_SIZE,
    Arrow,
    Form,
    Mark,
    Points,
    Scene,
    Shape,
    bounds,
    framed,
    moved,
)

NOTE_WRAP = 34
_SMALLEST: dict[Form, tuple[int, int]] = {
    "oval": (28, 28),
    "rectangle": (30, 26),
    "diamond": (38, 34),
}
_PADDING: dict[Form, tuple[int, int]] = {"oval": (4, 2), "rectangle": (7, 5), "diamond": (2, 1)}
_ROOMS = (1.0, 1.3, 1.7, 2.5, 4.0, 8.0, 20.0)
_PANEL_GAP = 32.0
_FEW_EDGES = 30


def single(graph: object, options: Options) -> Scene:
    """Compose the picture of one graph."""
    (marks,) = arrange(describe([graph], options), options)
    return _titled(marks, options)


def panel(
    graphs: Mapping[Hashable, object],
    captions: Sequence[str],
    columns: int | None,
    aspect: float | None,
    options: Options,
) -> Scene:
    """Compose a grid, of `columns` or else as near as can be to `aspect` (width over height)."""
    pictures = arrange(describe(graphs.values(), options), options)
    low, high = bounds(mark for picture in pictures for mark in picture)
    wrap, is_math = max(18, int((high[0] - low[0]) / 5.6)), options.get("math", False)
    cells = []
    for title, picture, caption in zip(graphs, pictures, captions, strict=True):
        above, below = block(title, wrap=wrap, math=is_math), block(caption)
        cells.append(
            moved(picture, -(low[0] + high[0]) / 2, 0)
            + moved(above, 0, high[1] + 8 + bounds(above)[1, 1])
            + moved(below, 0, low[1] - 8 - bounds(below)[1, 1])
        )
    width, height = np.ptp(bounds(mark for cell in cells for mark in cell), axis=0) + _PANEL_GAP
    columns = columns or _columns(len(cells), width / height, aspect)
    marks = []
    for index, cell in enumerate(cells):
        marks += moved(cell, index % columns * width, -(index // columns) * height)
    return _titled(marks, options)


def arrange(diagrams: list[Diagram], options: Options) -> list[list[Mark]]:
    """Return each diagram's marks, with more room between nodes if edges' labels need it."""
    whole = Diagram({}, {})
    for diagram in diagrams:
        whole.nodes.update({k: v for k, v in diagram.nodes.items() if k not in whole.nodes})
        whole.edges.update(diagram.edges)
    contents = [{k: _contents(k, v, options) for k, v in x.nodes.items()} for x in diagrams]
    outlines = [
        {name: _outline(name, node, inside[name]) for name, node in diagram.nodes.items()}
        for diagram, inside in zip(diagrams, contents, strict=True)
    ]
    labels = [_edge_labels(diagram, options) for diagram in diagrams]
    for room in _ROOMS:
        placed, arrows = _place(_largest(outlines), whole, options, room)
        pictures, worst = [], Place.ALONE
        for diagram, own, inside, words in zip(diagrams, outlines, contents, labels, strict=True):
            shapes = {name: own[name].moved(placed[name].centre) for name in own}
            lines = routes(shapes, diagram.edges, _fitting(arrows, shapes, placed))
            written, place = place_labels(words, lines, shapes.values())
            marks: list[Mark] = [*lines, *shapes.values(), *written]
            marks += [x for name in own for x in moved(inside[name], *placed[name].centre)]
            pictures.append(marks)
            worst = max(worst, place)
        # Among many edges some label always meets one, and gaps only make the type smaller.
        patient = room < 1.5 and len(whole.edges) <= _FEW_EDGES
        if worst < (Place.ON_ANOTHER_EDGE if patient else Place.ON_A_NODE_OR_LABEL):
            break
    return pictures


def _place(
    shapes: Shapes, diagram: Diagram, options: Options, room: float
) -> tuple[Shapes, list[Arrow]]:
    direction = options.get("direction", "down")
    pins = distinct_pins(diagram, keyed(options, "pos"))
    if len(pins) > 1:
        return pinned(shapes, diagram, pins, direction, room), []
    return layered(shapes, diagram.edges, direction, room)


def _fitting(arrows: list[Arrow], shapes: Shapes, placed: Shapes) -> list[Arrow]:
    """Keep the layout's arrows that suit `shapes`; in a panel, one node may have several."""
    same = {
        name
        for name, shape in shapes.items()
        if shape.form == placed[name].form and (shape.size == placed[name].size).all()
    }
    return [arrow for arrow in arrows if same.issuperset(arrow.owner)]


def _contents(name: Hashable, node: Node, options: Options) -> list[Mark]:
    wrap, is_math = options.get("wrap", WRAP), options.get("math", False)
    if isinstance(node.note, dict):
        note = probability_bars(node.note, name)
    else:
        note = block(
            node.note, SMALL_FONT_SIZE, wrap=wrap and max(wrap, NOTE_WRAP), math=is_math, owner=name
        )
    label = block(node.label, wrap=wrap, math=is_math, owner=name)
    return coloured(stack([label, note], 3) if note else label, node.textcolor)


def _edge_labels(diagram: Diagram, options: Options) -> dict[Hashable, list[Mark]]:
    wrap, is_math = options.get("wrap", WRAP), options.get("math", False)
    return {
        ends: block(
            edge.label,
            FONT_SIZE if len(edge.label) == 1 else SMALL_FONT_SIZE,
            wrap=wrap,
            math=is_math,
            owner=ends,
        )
        for ends, edge in diagram.edges.items()
        if edge.label
    }


def _outline(name: Hashable, node: Node, inside: list[Mark]) -> Shape:
    """Return the smallest shape of pleasing proportions around the marks `inside`."""
    padding = np.add(_PADDING[node.shape], node.pen.linewidth / 2)
    corners = (
        np.abs([mark.corners() for mark in inside] or np.zeros((1, 2, 2))).max(axis=1) + padding
    )
    half = corners.max(axis=0)
    if node.shape != "rectangle":
        # Around one long line, the tightest oval or diamond would be a sliver.
        half[1] = half[1] ** 0.6 * half[0] ** 0.4 if half[0] > half[1] else half[1]
        half[0] = max(half[0], half[1] / 1.2)
    size = 2 * half * np.linalg.norm(corners / half, NORMS[node.shape], axis=1).max()
    size = np.maximum(size, _SMALLEST[node.shape])
    if node.shape == "oval" and size[0] < 1.2 * size[1]:
        size[:] = size.max()
    # Graphviz works in whole points.
    return Shape(node.shape, np.zeros(2), np.ceil(size), node.facecolor, node.pen, name)


def _largest(outlines: list[Shapes]) -> Shapes:
    shapes: Shapes = {}
    for name, shape in (item for own in outlines for item in own.items()):
        size: Points = np.maximum(shapes.get(name, shape).size, shape.size)
        shapes[name] = replace(shape, size=size)
    return shapes


def _columns(count: int, cell_aspect: float, aspect: float | None) -> int:
    if aspect is None:
        return math.ceil(count / math.ceil(count / max(4, math.isqrt(count))))
    return max(
        range(1, count + 1),
        key=lambda n: min(aspect / (n * cell_aspect), 1 / math.ceil(count / n)),
    )


def _titled(marks: list[Mark], options: Options) -> Scene:
    if (title := options.get("title")) is not None:
        wrap = max(30, int(np.ptp(bounds(marks)[:, 0]) / 6))
        heading = block(title, FONT_SIZE * 1.1, wrap=wrap, math=options.get("math", False))
        marks = stack([heading, marks], 10)
    return framed(marks, options.get("font_size", FONT_SIZE))
