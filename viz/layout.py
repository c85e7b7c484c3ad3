"""Asks Graphviz where nodes go and how edges run. It sees only sizes, never users' text."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pygraphviz

from .diagram import Edge, Ends
from .options import DIRECTIONS
from .scene import Arrow, Points, Shape

GRAPHVIZ_SHAPES = {"oval": "ellipse", "rectangle": "box", "diamond": "diamond"}
NODE_GAP = 18.0
RANK_GAP = 30.0

Shapes = dict[Hashable, Shape]


def layered(
    shapes: Shapes, edges: Mapping[Ends, Edge], direction: str, room: float
) -> tuple[Shapes, list[Arrow]]:
    """Place parents before their children, with gaps `room` times the usual, and route edges."""
    settings = (
        f"rankdir={DIRECTIONS[direction]} "
        f"nodesep={NODE_GAP * room / 72:.3f} ranksep={RANK_GAP * room / 72:.3f}"
    )
    if len(edges) > 100:
        settings += " nslimit=2 mclimit=0.3"  # the last refinements would take minutes
    return _run("dot", settings, shapes, edges)


def detour(shapes: Shapes, ends: Ends, edge: Edge, splines: str, gap: float) -> Arrow:
    """Lead one edge around `shapes`, which stay where they are, `gap` points clear of them."""
    settings = f'splines={splines} notranslate=true esep="+{gap}"'
    return _run("nop2", settings, shapes, {ends: edge})[1][0]


def _run(
    engine: str, settings: str, shapes: Shapes, edges: Mapping[Ends, Edge]
) -> tuple[Shapes, list[Arrow]]:
    numbers = {node: index for index, node in enumerate(shapes)}
    lines = [f'digraph {{ graph [{settings}] node [label="" fixedsize=true]']
    for index, shape in enumerate(shapes.values()):
        (x, y), (width, height) = shape.centre, shape.size / 72
        lines.append(
            f"{index} [shape={GRAPHVIZ_SHAPES[shape.form]} width={width:.4f} height={height:.4f} "
            f'pos="{x:.2f},{y:.2f}"]'
        )
    lines += [
        f"{numbers[u]} -> {numbers[v]} [arrowsize={edge.pen.head_length / 10:.2f}]"
        for (u, v), edge in edges.items()
    ]
    graph = pygraphviz.AGraph(string="\n".join([*lines, "}"]))
    try:
        graph.layout(engine)
        placed = {
            node: replace(shapes[node], centre=_points([graph.get_node(index).attr["pos"]])[0])
            for node, index in numbers.items()
        }
        routes = {(u, v): graph.get_edge(numbers[u], numbers[v]).attr["pos"] for u, v in edges}
    finally:
        graph.close()
    return placed, [_arrow(routes[ends], placed, ends, edge) for ends, edge in edges.items()]


def _arrow(route: str, shapes: Shapes, ends: Ends, edge: Edge) -> Arrow:
    points = _points(route.removeprefix("e,").split())
    tip, curve = points[0], points[1:]
    # Graphviz stops within a point or two of an outline; go the rest of the way.
    curve[0] = shapes[ends[0]].rim(curve[0])
    return Arrow(curve, shapes[ends[1]].rim(tip), edge.pen, ends)


def _points(pairs: Iterable[str]) -> Points:
    return np.array([pair.split(",") for pair in pairs], dtype=float)
