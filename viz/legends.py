"""Legends that show each name as typed and keep off the data."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from whynet.graphs.errors import WhynetError

from .figures import root_figure
from .text import literal, wrapped

MAX_LEGEND_ENTRIES = 24
_NAME_WIDTH = 28
_OPTIONS: dict[str, Any] = {"fontsize": "small", "handlelength": 2.4, "edgecolor": "none"}
_ENTRIES = "_whynet_legend"


def add_legend(ax: Axes, entries: Mapping[str, Any], shown: bool) -> None:
    """Note what each name stands for, and show that unless there are too many to tell apart."""
    known = vars(ax).setdefault(_ENTRIES, {})
    known.update(entries)
    if not shown or not 0 < len(known) <= MAX_LEGEND_ENTRIES:
        return
    # Only a layout engine makes room beside the Axes; without one the legend would be cut off.
    beside = root_figure(ax).get_layout_engine() is not None
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if beside else {}
    columns = 1 + (len(known) > MAX_LEGEND_ENTRIES / 2)
    blanks = [" "] * len(known)
    _name(ax.legend(list(known.values()), blanks, ncols=columns, **place, **_OPTIONS), known)


def shared_legend(figure: Figure, columns: int | None = None) -> Legend:
    """Put one legend under a figure's charts, in place of their own.

    >>> import pandas as pd
    >>> from whynet.viz import curves, panels, shared_legend
    >>> frame = pd.DataFrame({"trial": [1, 2, 1, 2], "V": [0, 1, 0, -1], "cue": list("AABB")})
    >>> figure, axes = panels(1, 2)
    >>> drawn = [curves(frame, "trial", "V", group="cue", ax=ax) for ax in axes.flat]
    >>> [text.get_text() for text in shared_legend(figure).get_texts()]
    ['A', 'B']
    """
    known: dict[str, Any] = {}
    for ax in figure.axes:
        known.update(vars(ax).get(_ENTRIES, {}))
        if _ENTRIES in vars(ax) and (own := ax.get_legend()):
            own.remove()
    if not known:
        raise WhynetError("No chart in this figure has named series. Draw one with group=.")
    widest = min(_NAME_WIDTH, max(map(len, known))) * 0.07 + 0.6
    fitting = max(1, int(root_figure(figure).get_figwidth() / widest))
    legend = figure.legend(
        list(known.values()),
        [" "] * len(known),
        loc="outside lower center",
        ncols=columns or min(len(known), fitting),
        **_OPTIONS,
    )
    return _name(legend, known)


def _name(legend: Legend, entries: Mapping[str, Any]) -> Legend:
    # Named afterwards, because matplotlib drops an entry that starts with an underscore.
    for text, name in zip(legend.get_texts(), entries, strict=True):
        text.set(text=wrapped(name, _NAME_WIDTH), **literal(name))
    return legend
