"""Summary figures from published studies. Their sources are in ``data/README.md``."""

from importlib.resources import files

import pandas as pd


def load(name: str) -> pd.DataFrame:
    """Read one of the tables that come with whynet."""
    with (files(__package__) / "data" / f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file)
