"""What a report is made of."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class TableBlock:
    """A table, saved as ``<name>.csv`` without its index.

    A `headline` table is also printed in the terminal; one that is not `shown` is only saved.
    """

    name: str
    caption: str
    frame: pd.DataFrame
    headline: bool = False
    shown: bool = True


@dataclass(frozen=True)
class FigureBlock:
    """A figure, saved as ``<name>.png`` and ``<name>.pdf``."""

    name: str
    caption: str
    figure: "Figure"


@dataclass(frozen=True)
class Section:
    """A heading over paragraphs of plain text, tables and figures."""

    title: str
    blocks: list[str | TableBlock | FigureBlock]
