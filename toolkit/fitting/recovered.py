"""The result of a recovery study."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import pandas as pd

from .agreement import agreement
from .fitted import FLAT
from .showing import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Recovery(Shown):
    """What came back from simulated responses.

    `estimates` has the true and the fitted value of each parameter in each sample, for the model
    that made the sample. `confusion` has a row for each simulated model, with the share of its
    samples on which each model had the best BIC.

    >>> models = {"delta-P": "delta_p", "Rescorla-Wagner": "rescorla_wagner"}
    >>> trials = wn.Design("15A+, 5A-, 5+, 15-").trials()
    >>> wn.recover(models, trials, every=1, samples=10).confusion.sum(axis=1).tolist()
    [1.0, 1.0]
    """

    estimates: pd.DataFrame
    confusion: pd.DataFrame
    samples: int

    @property
    def table(self) -> pd.DataFrame:
        """For each parameter: its mean true value, r, bias, RMSE, and the share flagged as flat."""
        errors = self.estimates.assign(
            bias=self.estimates["estimate"] - self.estimates["true"],
            flat=self.estimates["flags"].astype(str).str.contains(FLAT),
        )
        grouped = errors.groupby(["model", "parameter"], sort=False)
        table = grouped[["true", "bias", "flat"]].mean()
        true, estimate = errors[["true", "estimate"]].to_numpy(dtype=float).T
        table["r"], table["rmse"] = agreement(true, estimate, grouped.ngroup().to_numpy())
        return table[["true", "r", "bias", "rmse", "flat"]]

    def plot(
        self, ax: "Axes | None" = None, parameter: str | None = None, model: str | None = None
    ) -> "Axes":
        """Draw a parameter's estimates against its true values or, by default, the confusion.

        With a single model, the default is its first parameter.
        """
        from .plots import plot_recovery

        return plot_recovery(self, ax, parameter, model)

    def _parts(self) -> list[str | pd.DataFrame]:
        parts: list[str | pd.DataFrame] = [f"Recovery from {self.samples:,} simulated samples"]
        if len(self.estimates):
            parts.append(self.table.reset_index().rename(columns={"true": "mean true"}))
        if len(self.confusion) > 1:
            shares = self.confusion.reset_index(allow_duplicates=True)
            parts += ["Share of samples on which each model had the best BIC", shares]
        return parts
