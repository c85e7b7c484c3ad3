"""Results that print as a heading, tables and notes, in a terminal and in a notebook."""

from abc import ABC, abstractmethod
from html import escape

import pandas as pd

from ..reports.cells import cells, numeric_columns


class Shown(ABC):
    """Writes `_parts` as text or as HTML."""

    @abstractmethod
    def _parts(self) -> list[str | pd.DataFrame]:
        """Return the paragraphs and tables; a table's index is not shown."""

    def __repr__(self) -> str:
        return "\n".join(x if isinstance(x, str) else _as_text(x) for x in self._parts())

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{escape(x)}</p>"
            if isinstance(x, str)
            else pd.DataFrame(cells(x), columns=x.columns).to_html(index=False, border=0)
            for x in self._parts()
        )


def _as_text(frame: pd.DataFrame) -> str:
    rows = [list(map(str, frame.columns)), *cells(frame)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligns = [str.rjust if numeric else str.ljust for numeric in numeric_columns(frame)]
    return "\n".join(
        "  ".join(f(x, width) for f, x, width in zip(aligns, row, widths, strict=True)).rstrip()
        for row in rows
    )
