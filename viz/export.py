"""Diagrams as SVG, DOT and TikZ text, and as files."""

import io
from pathlib import Path
from typing import Unpack

from matplotlib.figure import Figure

from whynet.graphs.errors import look_up
from whynet.graphs.saving import PathLike, replacing

from .composing import single
from .diagram import describe
from .dot import dot
from .figures import FIGURE_FORMATS, render, save_figure
from .options import Options
from .painting import inches, paint
from .tikz import tikz


def to_svg(graph: object, **options: Unpack[Options]) -> str:
    """Return the diagram as SVG with real text. The options are those of `draw`.

    >>> from whynet.viz import to_svg
    >>> net = wn.CausalNetwork()
    >>> net.add_cause("$5 or $10")
    >>> ">$5 or $10</text>" in to_svg(net)
    True
    """
    render(_figure(graph, options), stream := io.StringIO(), ".svg")
    return stream.getvalue()


def to_dot(graph: object, **options: Unpack[Options]) -> str:
    """Return the diagram in Graphviz's language. The options are those of `draw`.

    Graphviz has no mathematics and no bars, so those are written as plain text.

    >>> from whynet.viz import to_dot
    >>> net = wn.CausalNetwork()
    >>> net.add_cause("Virus")
    >>> net.add_effect("Fever", {"Virus": 0.8})
    >>> '"Virus" -> "Fever"' in to_dot(net)
    True
    """
    return dot(describe([graph], options)[0], options)


def to_tikz(graph: object, *, standalone: bool = False, **options: Unpack[Options]) -> str:
    r"""Return the diagram as a ``tikzpicture``, or with `standalone` as a whole document.

    It needs no TikZ library, and its text takes the document's font. The options are those of
    `draw`.

    >>> from whynet.viz import to_tikz
    >>> net = wn.CausalNetwork()
    >>> net.add_cause("50% off")
    >>> r"{50\% off}" in to_tikz(net)
    True
    """
    return tikz(single(graph, options), standalone)


def save_diagram(graph: object, path: PathLike, **options: Unpack[Options]) -> Path:
    """Save the diagram as ``.png``, ``.pdf``, ``.svg``, ``.dot`` (or ``.gv``) or ``.tex``.

    The last is a whole TikZ document. The options are those of `draw`.

    >>> from whynet.viz import save_diagram
    >>> net = wn.CausalNetwork()
    >>> net.add_cause("Virus")
    >>> save_diagram(net, "virus.pdf").exists()
    True
    """
    suffix = Path(path).suffix.lower()
    look_up(suffix, dict.fromkeys([*FIGURE_FORMATS, ".dot", ".gv", ".tex"]), "diagram format")
    if suffix in FIGURE_FORMATS:
        return save_figure(_figure(graph, options), path)
    text = (
        to_tikz(graph, standalone=True, **options) if suffix == ".tex" else to_dot(graph, **options)
    )
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return Path(path)


def _figure(graph: object, options: Options) -> Figure:
    scene = single(graph, options)
    width, height = inches(scene)
    figure = Figure((width, height), facecolor="white")
    figure.set_layout_engine("none")
    paint(scene, figure.add_axes((0, 0, 1, 1)))
    return figure
