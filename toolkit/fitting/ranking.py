"""The table of a comparison: each model's figures, and how far it is from the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .agreement import FEWEST_ITEMS, agreement, correlation, item_means
from .estimating import FEWEST_UNITS
from .fitted import Fit
from .likelihoods import LEAST_NOISE, RATINGS
from .optimiser import Array
from .responses import PARTICIPANT, Responses, levels_of

TIE = 1e-6  # log-likelihoods closer than this differ by rounding


@np.errstate(invalid="ignore")  # a held-out response can have a probability of 0
def tabulate(
    fits: Mapping[str, Fit], baseline: Fit, responses: Responses, item: Array, held_out: str | None
) -> pd.DataFrame:
    """Return a row for each model, the best first; `held_out` is the column cross-validated by."""
    unit = _compared_units(responses, held_out)
    rows, scores, parts = {}, {}, {}
    for name, fit in fits.items():
        rows[name], scores[name], density = _judge(fit, responses, item)
        parts[name] = np.bincount(unit, density)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    score = pd.Series(scores).sort_values(ascending=False, kind="stable")
    table = table.loc[score.index.rename("model")]
    _, floor, density = _judge(baseline, responses, item)
    floors = np.bincount(unit, density)
    table["behind"] = score.iloc[0] - score
    table["behind_se"] = [_error(parts[table.index[0]] - parts[name]) for name in table.index]
    table["gain"] = (score - floor).mask(abs(score - floor) < TIE, 0)
    table["gain_se"] = [_error(parts[name] - floors) for name in table.index]
    for column in ("held_out_r", "means_r") if held_out is not None else ():
        table[column] = table[column].mask((table[column] < 0) & (table["gain"] <= 0))
    table["flags"] = ["; ".join(fits[name].flags) for name in table.index]
    return table


def _judge(fit: Fit, responses: Responses, item: Array) -> tuple[dict[str, Any], float, Array]:
    """Return a fit's figures, the score by which it is ranked, and each row's part in that."""
    observed = responses.observed
    figures = ("n", "k", "undefined", "log_likelihood", "aic", "bic", "r", "rmse")
    row: dict[str, Any] = {figure: getattr(fit, figure) for figure in figures}
    if "held_out_log_likelihood" in fit.predictions:
        expected, density = fit.predictions[["held_out", "held_out_log_likelihood"]].to_numpy().T
        row["held_out_log_likelihood"] = density.sum()
        row["held_out_r"], row["held_out_rmse"] = (x[0] for x in agreement(observed, expected))
        if responses.likelihood is RATINGS:
            # A fold's own noise estimate would make the ranking turn on its overconfidence.
            noise = max(row["held_out_rmse"], LEAST_NOISE * observed.std())
            density = RATINGS.log_likelihood(expected, observed, noise)
        score = density.sum()
    else:
        expected, density = fit.predictions[["predicted", "log_likelihood"]].to_numpy().T
        score = -fit.bic / 2
    means = item_means(item, observed), item_means(item, expected)
    row["means_r"] = correlation(*means) if len(means[0]) >= FEWEST_ITEMS else np.nan
    return row, score, density


def _error(gaps: Array) -> float:
    """The standard error of the sum of independent gaps."""
    return float(np.sqrt(len(gaps) * pd.Series(gaps).var(skipna=False)))


def _compared_units(responses: Responses, held_out: str | None) -> Array:
    """Number the independent parts: people, or else what was held out, or else the responses."""
    for column in (PARTICIPANT, held_out):
        if column in responses.table:
            codes, levels = levels_of(responses.table, column, "for the standard errors")
            if len(levels) >= FEWEST_UNITS:
                return codes
    return responses.response
