"""The result of fitting one model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from .agreement import agreement, item_numbers
from .estimating import Estimated
from .likelihoods import CHOICES
from .objective import Objective
from .optimiser import Array
from .responses import Responses, making_way
from .showing import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ON_BOUND, FLAT, NOT_CONVERGED = "on a bound", "flat", "not converged"
ADDED_COLUMNS = ("observed", "predicted", "log_likelihood", "held_out", "held_out_log_likelihood")


@dataclass(frozen=True, repr=False, eq=False)
class Fit(Shown):
    """A model fitted by maximum likelihood.

    `estimates` has a row for each parameter (and group, with ``by=``), with its 95% bootstrap
    interval and its flags. `statistics` has a row for each group, and `predictions` is the data
    with the columns ``observed``, ``predicted`` and ``log_likelihood``. The plain numbers cover
    all `n` responses, of which `undefined` were scored as guesses; `k` counts the estimates.

    >>> from whynet.studies import contingency
    >>> result = wn.fit(contingency.model("ei"), contingency.ratings(), bootstrap=0)
    >>> result.n, result.k, round(result.r, 3), result.flags
    (114, 6, 0.943, [])
    """

    estimates: pd.DataFrame
    statistics: pd.DataFrame
    predictions: pd.DataFrame
    n: int
    k: int
    undefined: int
    log_likelihood: float
    aic: float
    bic: float
    r: float
    rmse: float
    kind: str
    by: str | None
    items: list[Any] | None

    @property
    def parameters(self) -> Any:
        """The estimates: a Series by name or, with ``by=``, a DataFrame with a row per group."""
        names = pd.Index(self.estimates["parameter"].unique(), name="parameter")
        values = self.estimates["estimate"].to_numpy().reshape(len(self.statistics), len(names))
        if self.by is None:
            return pd.Series(values[0], names, name="estimate")
        return pd.DataFrame(values, pd.Index(self.statistics.iloc[:, 0]), names)

    @property
    def flags(self) -> list[str]:
        """What to check before trusting the estimates."""
        names, groups = self.estimates["parameter"], len(self.statistics)
        marked = {
            f"{name} {flag}": count
            for flag in (ON_BOUND, FLAT)
            for name, count in self.estimates["flags"]
            .str.contains(flag)
            .groupby(names, sort=False)
            .sum()
            .items()
        } | {NOT_CONVERGED: (~self.statistics["converged"]).sum()}
        return [
            text if self.by is None else f"{text} in {count} of {groups}"
            for text, count in marked.items()
            if count
        ]

    @property
    def summary(self) -> pd.DataFrame:
        """The estimates or, with ``by=``, their median and quartiles over the groups."""
        if self.by is None:
            return self.estimates.loc[:, (self.estimates.notna() & (self.estimates != "")).any()]
        quartiles = self.parameters.quantile([0.5, 0.25, 0.75]).T
        names = ["median", "lower quartile", "upper quartile"]
        return pd.DataFrame(quartiles.set_axis(names, axis=1).reset_index())

    def means(self) -> pd.DataFrame:
        """Return the mean observed and predicted response to each item."""
        if self.items is None:
            return self.predictions
        item = item_numbers(self.predictions, self.items)
        first = np.unique(item, return_index=True)[1]
        means = self.predictions[["observed", "predicted"]].groupby(item).mean()
        keys = self.predictions[self.items].iloc[first].reset_index(drop=True)
        return keys.assign(observed=means["observed"], predicted=means["predicted"])

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw people against the model: over the trials if there are trials, else as a scatter."""
        from .plots import plot_fit

        return plot_fit(self, ax)

    def _parts(self) -> list[str | pd.DataFrame]:
        groups = "" if self.by is None else f", by {self.by} ({len(self.statistics):,})"
        figures = (
            f"log-likelihood {self.log_likelihood:.2f}, AIC {self.aic:.2f}, BIC {self.bic:.2f}, "
            f"r {self.r:.3f}, RMSE {self.rmse:.4g}"
        )
        parts: list[str | pd.DataFrame] = [f"Fit to {self.n:,} {self.kind}{groups}", figures]
        if len(self.estimates):
            parts.append(self.summary)
        if self.undefined:
            parts.append(f"The model is undefined for {self.undefined:,}, scored as guesses.")
        if self.flags and (self.by is not None or NOT_CONVERGED in self.flags):
            parts.append(f"Flags: {'; '.join(self.flags)}")
        return parts


def flag_texts(on_bound: Array, flat: Array) -> Array:
    """Spell out the flags of each estimate, group after group."""
    texts = np.array(["", ON_BOUND, FLAT, f"{ON_BOUND}, {FLAT}"], dtype=object)
    spelled: Array = texts[(on_bound + 2 * flat).ravel()]
    return spelled


def assemble(
    objective: Objective,
    responses: Responses,
    found: Estimated,
    ends: Array,
    items: list[Any] | None,
) -> Fit:
    """Lay out the arrays of a fit as tables."""
    names, group, counts = objective.names, responses.group, responses.counts
    share = responses.chance if responses.likelihood is CHOICES else 1  # of a response, per row
    log_likelihood = np.bincount(group, found.log_likelihood)
    r, rmse = agreement(responses.observed, found.expected, group)
    statistics = pd.DataFrame(
        {
            "n": counts,
            "undefined": np.bincount(group, found.undefined * share).round().astype(int),
            "log_likelihood": log_likelihood,
            "aic": 2 * len(names) - 2 * log_likelihood,
            "bic": len(names) * np.log(counts) - 2 * log_likelihood,
            "r": r,
            "rmse": rmse,
            "converged": found.converged,
        }
    )
    # A search that cannot move gives a narrow interval, which would claim the opposite of flat.
    low, high = np.where(found.flat, np.nan, ends)
    estimates = pd.DataFrame(
        {
            "parameter": pd.Series(names * len(counts), dtype=str),
            "estimate": found.estimates.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
            "flags": pd.Series(flag_texts(found.on_bound, found.flat), dtype=str),
        }
    )
    totals = statistics.sum()
    if responses.by is not None:
        label = responses.by if responses.by not in [*statistics, *estimates] else "group"
        statistics.insert(0, label, responses.labels)
        estimates.insert(0, label, responses.labels.repeat(len(names)))
    moved = making_way(responses.table, ADDED_COLUMNS)
    predictions = responses.table.rename(columns=moved).assign(
        observed=responses.observed, predicted=found.expected, log_likelihood=found.log_likelihood
    )
    r, rmse = agreement(responses.observed, found.expected)
    return Fit(
        estimates,
        statistics,
        predictions,
        int(totals["n"]),
        len(names) * len(counts),
        int(totals["undefined"]),
        float(totals["log_likelihood"]),
        float(totals["aic"]),
        float(totals["bic"]),
        float(r[0]),
        float(rmse[0]),
        responses.likelihood.name,
        responses.by,
        items and [moved.get(name, name) for name in items],
    )
