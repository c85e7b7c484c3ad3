"""Tables in the terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..reports.cells import cells, numeric_columns


def print_table(caption: str, frame: pd.DataFrame) -> None:
    """Print `frame` without its index. `Text` keeps users' brackets from being read as markup."""
    table = Table(box=box.SIMPLE_HEAD)
    for name, numeric in zip(frame.columns, numeric_columns(frame), strict=True):
        table.add_column(Text(str(name)), justify="right" if numeric else "left", overflow="fold")
    for row in cells(frame):
        table.add_row(*map(Text, row))
    Console().print(Text(caption, style="bold"), table)
