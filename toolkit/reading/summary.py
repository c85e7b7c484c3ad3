"""A reader's account of every row that it met."""

from dataclasses import dataclass

import numpy as np

from .columns import Mask
from .sheet import Sheet


@dataclass(frozen=True)
class Summary:
    """How many rows of which files were read as `what`, and how many were something else.

    `files` maps each file to its numbers of rows used and left out; empty rows count as neither.
    `unplaced` counts ratings that stood before a participant's first trial.

    >>> import pandas as pd
    >>> frame = pd.DataFrame({"screen": ["welcome", "task"], "c": [None, 1], "e": [None, 0]})
    >>> print(wn.read_trials(frame, causes=["c"], effect="e").summary)
    Trials: 1, from 1 file. Rows that are not trials: 1.
    """

    what: str
    files: dict[str, tuple[int, int]]
    unplaced: int = 0

    @property
    def used(self) -> int:
        """The number of rows that were read."""
        return sum(used for used, _ in self.files.values())

    @property
    def left_out(self) -> int:
        """The number of other rows, such as instructions."""
        return sum(left_out for _, left_out in self.files.values())

    def __repr__(self) -> str:
        count = len(self.files)
        text = (
            f"{self.what.capitalize()}: {self.used:,}, from {count:,} file{'s' * (count != 1)}. "
            f"Rows that are not {self.what}: {self.left_out:,}."
        )
        if without := [file for file, (used, _) in self.files.items() if not used]:
            text += f" Files without {self.what}: {', '.join(without)}."
        if self.unplaced:
            text += f" Ratings before any trial, left out: {self.unplaced:,}."
        return text


def summarise(sheet: Sheet, what: str, used: Mask, others: Mask, unplaced: int = 0) -> Summary:
    """Count the rows `used`, and those of `others` that are not, file by file."""
    left_out = others & ~used
    files = {
        part.file: (int(np.count_nonzero(used[a:b])), int(np.count_nonzero(left_out[a:b])))
        for part, a, b in zip(sheet.parts, sheet.starts, sheet.starts[1:], strict=False)
    }
    return Summary(what, files, unplaced)
