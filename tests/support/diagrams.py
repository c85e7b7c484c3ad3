"""Random networks to draw, and a check of what matplotlib really puts on the page."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
from matplotlib.path import Path

import whynet as wn
from whynet.viz.scene import Arrow, Shape

WORDS = ["A", "rain", "Weather", "test result", "X's seat location", "WWWWWW", "willingness to pay"]


def random_causal_network(nodes, rng, most_parents=3):
    net = wn.CausalNetwork()
    for index in range(nodes):
        causes = {x: round(rng.uniform(-1, 1), 2) for x in _parents(net, rng, most_parents)}
        net.add_effect(f"{rng.choice(WORDS)} {index}", causes, background=0.1)
    return net


def random_decision_network(nodes, rng, most_parents=3):
    net, variables = wn.DecisionNetwork(), []
    for index in range(nodes):
        name, parents = f"{rng.choice(WORDS)} {index}", _parents(variables, rng, most_parents)
        kind, shape = rng.choice(["chance", "chance", "decision", "utility"]), [2] * len(parents)
        if kind == "utility" and parents:
            net.add_utility(name, parents, np.ones(shape))
            continue
        if kind == "decision":
            net.add_decision(name, ["no", "yes"], knows=parents)
        else:
            net.add_chance(name, ["no", "yes"], parents, np.full([*shape, 2], 0.5))
        variables.append(name)
    return net


def _parents(earlier, rng, most):
    recent = list(earlier)[-15:]
    return [recent[i] for i in rng.permutation(len(recent))[: rng.integers(most + 1)]]


def node_patches(ax):
    return [x for x in ax.patches if isinstance(x.mark, Shape) and x.mark.owner is not None]


def edge_patches(ax):
    """Map each edge to its line and its head."""
    lines = [x for x in ax.patches if isinstance(x.mark, Arrow)]
    heads = [path for collection in ax.collections for path in collection.get_paths()]
    return {line.mark.owner: (line, head) for line, head in zip(lines, heads, strict=True)}


def centres(ax):
    return {x.mark.owner: x.get_window_extent().get_points().mean(axis=0) for x in node_patches(ax)}


def texts(ax):
    return [text.get_text() for text in ax.texts]


def svg_texts(svg):
    elements = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(element.itertext()) for element in elements]


def faults(ax):
    """List every overlap, clipping, edge through a node and arrow off its outline, in pixels."""
    ax.figure.canvas.draw()
    point = ax.patches[0].get_transform().get_matrix()[0, 0]
    outlines = {x.mark.owner: Path(_trace(x)) for x in node_patches(ax)}
    boxes = [(text, text.get_window_extent()) for text in ax.texts]
    frame, found = ax.bbox.padded(0.01), []
    for artist in [*ax.patches, *ax.texts]:
        box = artist.get_window_extent()
        if not (frame.contains(*box.p0) and frame.contains(*box.p1)):
            found.append(f"clipped: {artist.mark.owner}")
    for (a, first), (b, second) in combinations(outlines.items(), 2):
        if _enters(first.vertices, second) or _enters(second.vertices, first):
            found.append(f"nodes overlap: {a}, {b}")
    for (a, first), (b, second) in combinations(boxes, 2):
        # Lines of one label are stacked by their type size, and matplotlib's boxes add leading.
        if a.mark.owner != b.mark.owner and first.overlaps(second):
            found.append(f"texts overlap: {a.get_text()}, {b.get_text()}")
    for text, box in boxes:
        for node, outline in outlines.items():
            if node == text.mark.owner and not outline.contains_points(box.corners()).all():
                found.append(f"text leaves its node: {node}")
            if node != text.mark.owner and outline.intersects_bbox(box):
                found.append(f"text on another node: {text.get_text()}, {node}")
    for (parent, child), (line, head) in edge_patches(ax).items():
        track, tip = _trace(line), ax.collections[0].get_transform().transform(head.vertices[0])
        for node, outline in outlines.items():
            if node not in (parent, child) and _enters(track, outline):
                found.append(f"edge through a node: {parent, child}, {node}")
        for end, node in ((track[0], parent), (tip, child)):
            if _distance(end, outlines[node].vertices) > 0.3 * point:
                found.append(f"arrow off the outline: {parent, child}")
    return found


def _trace(patch):
    path = patch.get_transform().transform_path(patch.get_path())
    steps = np.linspace(0, 1, 64)
    return np.vstack([curve(steps) for curve, code in path.iter_bezier() if code != Path.MOVETO])


def _enters(points, outline):
    low, high = outline.vertices.min(axis=0), outline.vertices.max(axis=0)
    return outline.contains_points(points[((points > low) & (points < high)).all(axis=1)]).any()


def _distance(point, polygon):
    start, along = polygon[:-1], np.diff(polygon, axis=0)
    share = ((point - start) * along).sum(axis=1) / np.maximum((along**2).sum(axis=1), 1e-30)
    return np.hypot(*(start + np.clip(share, 0, 1)[:, None] * along - point).T).min()
