"""A column as codes into its distinct cells, so that each spelling is interpreted only once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .cells import label

Mask = NDArray[np.bool_]
Positions = NDArray[np.integer[Any]]


@dataclass(frozen=True)
class Coded:
    """Row i holds ``cells[codes[i]]``. The last cell is empty, so the code -1 means nothing."""

    codes: Positions
    cells: list[Any]

    @cached_property
    def labels(self) -> list[str]:
        """Each distinct cell as tidy text."""
        return [
            x if type(x) is str and x.isascii() and x.isalnum() else label(x) for x in self.cells
        ]

    def each(self, meanings: Sequence[Any], dtype: Any) -> NDArray[Any]:
        """Spread one meaning for each distinct cell over the rows."""
        return np.array(meanings, dtype=dtype)[self.codes]


Column = Coded | pd.Series


def coded(column: Column | NDArray[Any]) -> Coded:
    """Code any column."""
    if isinstance(column, Coded):
        return column
    if isinstance(column, pd.Series) and isinstance(column.dtype, pd.CategoricalDtype):
        return Coded(column.cat.codes.to_numpy(), [*column.cat.categories.tolist(), ""])
    try:
        codes, cells = pd.factorize(column)
    except TypeError:  # lists and the like, in a DataFrame
        codes, cells = pd.factorize(column.astype(str))
    return Coded(codes.astype(np.min_scalar_type(-len(cells) - 1)), [*cells.tolist(), ""])


def is_numeric(column: Column | None) -> bool:
    """Whether the column was parsed as numbers already."""
    return isinstance(column, pd.Series) and column.dtype.kind in "iuf"


def joined(pieces: list[tuple[int, Column | None]]) -> Column:
    """Put pieces of the given lengths one below the other; a missing piece is empty."""
    if len(pieces) == 1 and pieces[0][1] is not None:
        return pieces[0][1]
    if all(is_numeric(piece) for _, piece in pieces):
        return pd.Series(np.concatenate([np.asarray(piece) for _, piece in pieces]), copy=False)
    parts = [Coded(np.full(n, -1), [""]) if x is None else coded(x) for n, x in pieces]
    union = coded(np.array([cell for part in parts for cell in part.cells], dtype=object))
    tables = np.split(union.codes, np.cumsum([len(part.cells) for part in parts[:-1]]))
    codes = [table[part.codes] for table, part in zip(tables, parts, strict=True)]
    return Coded(np.concatenate(codes), union.cells)
