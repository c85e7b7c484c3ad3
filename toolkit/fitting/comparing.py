"""Compare models on the same responses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from whynet.graphs.errors import WhynetError, check_count

from ..learning import Learner, Trials
from .agreement import (
    FEWEST_ITEMS,
    NoiseCeiling,
    agreement,
    correlation,
    item_means,
    item_numbers,
    noise_ceiling,
)
from .batches import Effort
from .estimating import FEWEST_UNITS, hold_out
from .fitted import Fit
from .fitting import RESTARTS, RatingsSource, fit_objective, items_of
from .likelihoods import LEAST_NOISE, RATINGS
from .model import Model
from .optimiser import Array
from .preparing import as_models, blaming, check_enough, collect, objective_for
from .responses import PARTICIPANT, Responses, levels_of, which_response
from .showing import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Shown):
    """Models fitted to the same responses.

    `table` has a row for each model, the best first. With cross-validation it has the columns
    ``held_out_log_likelihood``, ``held_out_r`` and ``held_out_rmse``, over all held-out
    predictions pooled. ``behind`` is the distance from the best model, in held-out log-likelihood
    or else in half the BIC, and ``behind_se`` its standard error. ``means_r`` correlates the mean
    predictions (held out, if any) with the mean responses to the items; the `ceiling`, which is
    None without individual data, applies to that figure. `fits` holds each model's :class:`Fit`.

    >>> from whynet.studies import contingency
    >>> rules = {name: contingency.model(name) for name in ["delta_p", "ei"]}
    >>> wn.compare(rules, contingency.ratings()).best
    'ei'
    """

    table: pd.DataFrame
    fits: dict[str, Fit]
    ceiling: NoiseCeiling | None
    cross_validated_by: str | None
    folds: int
    items: int

    @property
    def best(self) -> str:
        """The name of the model that comes first."""
        return str(self.table.index[0])

    @property
    def summary(self) -> pd.DataFrame:
        """The main columns of the table, under short headings."""
        headings = {
            "k": "k",
            "log_likelihood": "log-lik",
            "bic": "BIC",
            "r": "r",
            "held_out_r": "held-out r",
            "means_r": "r of means",
            "behind": "behind",
            "behind_se": "SE",
        }
        shown = self.table.filter(list(headings)).dropna(axis=1, how="all")
        if self.items == len(self.fits[self.best].predictions):
            shown = shown.drop(columns="means_r", errors="ignore")
        return shown.rename(columns=headings).reset_index()

    @property
    def notes(self) -> list[str]:
        """The noise ceiling, and each model's undefined values and flags."""
        notes = [f"{self.ceiling}."] if self.ceiling else []
        if self.ceiling and (self.table["means_r"] > self.ceiling.high).any():
            notes[0] += " A model can pass it by following each person's own trials or parameters."
        for name in self.table.index:
            fit = self.fits[name]
            guessed = f"undefined for {fit.undefined:,} of the {fit.kind}, scored as guesses"
            if remarks := [guessed] * bool(fit.undefined) + fit.flags:
                notes.append(f"{name}: {'; '.join(remarks)}.")
        return notes

    @property
    def heading(self) -> str:
        """What was fitted, and how the models are ranked."""
        fit = self.fits[self.best]
        groups = "" if fit.by is None else f" by {fit.by}"
        ranking = "BIC"
        if self.cross_validated_by is not None:
            measure = "RMSE" if fit.kind == RATINGS.name else "log-likelihood"
            ranking = f"held-out {measure} ({self.folds} folds by {self.cross_validated_by})"
        return f"Fitted to {fit.n:,} {fit.kind}{groups}, ranked by {ranking}"

    def plot(self, ax: "Axes | None" = None, show: str | None = None) -> "Axes":
        """Draw ``show="r"``, under the noise ceiling, or ``"behind"``; r if there are items."""
        from .plots import plot_comparison

        return plot_comparison(self, ax, show)

    def _parts(self) -> list[str | pd.DataFrame]:
        return [self.heading, self.summary, *self.notes]


def compare(
    models: Mapping[str, Model | Learner | str],
    data: pd.DataFrame | Trials,
    *,
    ratings: RatingsSource | None = None,
    predictions: str | None = None,
    choices: str | None = None,
    by: str | None = None,
    participant: str | None = None,
    cross_validate: str | None = None,
    folds: int = 10,
    items: Sequence[str] | None = None,
    scale: str | None = None,
    fixed: Mapping[str, float] | None = None,
    restarts: int = RESTARTS,
    bootstrap: int = 0,
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Comparison:
    """Fit several models to the same responses, and rank them.

    `cross_validate` names a column such as participant, condition or study. Each of its values is
    predicted, response scale and all, from a fit to the others; more values than `folds` are dealt
    at random into that many folds. `items` lists the columns that identify a question, for the
    noise ceiling; by default they are those on which the models depend. The other arguments are
    as in :func:`fit`, and `fixed` applies to every model that has the parameter.

    >>> from whynet.studies import contingency
    >>> rules = {name: contingency.model(name) for name in ["delta_p", "ei"]}
    >>> result = wn.compare(rules, contingency.ratings(), cross_validate="study")
    >>> result.table[["r", "held_out_r"]].round(2)
                r  held_out_r
    model
    ei       0.94        0.93
    delta_p  0.90        0.89
    """
    effort = Effort(restarts, seed, jobs, progress)
    likelihood, source = which_response(ratings, predictions, choices)
    named = as_models(models, data, likelihood, scale, fixed)
    responses = collect(data, likelihood, source, by, participant, named)
    fold = None if cross_validate is None else _deal(responses, cross_validate, folds, seed)
    objectives = {}
    for name, model in named.items():
        with blaming(name):
            objectives[name] = objective_for(model, data, responses)
            if fold is not None:
                left = _fewest_left(responses, fold)
                check_enough(left, objectives[name], responses, "outside a held-out fold")
    if items is None:
        columns = items_of(data, responses, named, list(objectives.values()))
    else:
        columns = [items] if isinstance(items, str) else list(items)
    item = item_numbers(responses.table, columns)
    fits = {}
    for name, objective in objectives.items():
        with blaming(name):
            fits[name] = result = fit_objective(
                objective, responses, columns, bootstrap, effort, name
            )
            if fold is not None:
                expected, density = hold_out(objective, fold, effort, name)
                more = result.predictions.assign(held_out=expected, held_out_log_likelihood=density)
                fits[name] = replace(result, predictions=more)
    return Comparison(
        _tabulate(fits, responses, item, _compared_units(responses, cross_validate)),
        fits,
        noise_ceiling(responses.table, responses.observed, item, seed),
        cross_validate,
        0 if fold is None else int(fold.max()) + 1,
        int(item.max()) + 1,
    )


def _deal(responses: Responses, column: str, folds: int, seed: int) -> Array:
    """Return the fold of each row."""
    check_count("folds", folds, 2)
    if column == responses.by:
        raise WhynetError(
            f"A fit by {column} cannot predict another {column}. "
            "Leave out by=, or cross-validate by another column."
        )
    if column == responses.column:
        raise WhynetError(f"Column {column!r} holds the responses. Cross-validate by another.")
    codes, levels = levels_of(responses.table, column, "to cross-validate by")
    if len(levels) < 2:
        raise WhynetError(f"Column {column!r} has one value, so none can be held out. Use another.")
    fold: Array = (np.random.default_rng(seed).permutation(len(levels)) % folds)[codes]
    return fold


def _fewest_left(responses: Responses, fold: Array) -> Array:
    """Count the responses that each group keeps when its largest fold is held out."""
    first = np.unique(responses.response, return_index=True)[1]
    held = pd.DataFrame({"group": responses.group[first], "fold": fold[first]}).value_counts()
    left: Array = responses.counts - held.groupby(level="group").max().to_numpy()
    return left


def _tabulate(
    fits: Mapping[str, Fit], responses: Responses, item: Array, unit: Array
) -> pd.DataFrame:
    rows, scores = {}, {}
    observed = responses.observed
    for name, fit in fits.items():
        figures = ("n", "k", "undefined", "log_likelihood", "aic", "bic", "r", "rmse")
        row: dict[str, Any] = {figure: getattr(fit, figure) for figure in figures}
        if "held_out_log_likelihood" in fit.predictions:
            expected = fit.predictions["held_out"].to_numpy()
            density = fit.predictions["held_out_log_likelihood"].to_numpy()
            row["held_out_log_likelihood"] = density.sum()
            row["held_out_r"], row["held_out_rmse"] = (x[0] for x in agreement(observed, expected))
            if responses.likelihood is RATINGS:
                # A fold's own noise estimate would make the ranking turn on its overconfidence.
                noise = max(row["held_out_rmse"], LEAST_NOISE * observed.std())
                density = RATINGS.log_likelihood(expected, observed, noise)
            row["behind"] = density.sum()
        else:
            expected, density = fit.predictions[["predicted", "log_likelihood"]].to_numpy().T
            row["behind"] = -fit.bic / 2
        means = item_means(item, observed), item_means(item, expected)
        row["means_r"] = correlation(*means) if len(means[0]) >= FEWEST_ITEMS else np.nan
        rows[name], scores[name] = row, np.bincount(unit, density)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
    table = table.sort_values("behind", ascending=False, kind="stable")
    score = table.pop("behind")
    with np.errstate(invalid="ignore"):  # a held-out response can have a probability of 0
        table["behind"] = score.iloc[0] - score
        gaps = [scores[table.index[0]] - scores[name] for name in table.index]
        table["behind_se"] = [np.sqrt(len(gap) * pd.Series(gap).var(skipna=False)) for gap in gaps]
    table["flags"] = ["; ".join(fits[name].flags) for name in table.index]
    return table


def _compared_units(responses: Responses, held_out: str | None) -> Array:
    """Number the independent parts: people, or else what was held out, or else the responses."""
    for column in (PARTICIPANT, held_out):
        if column in responses.table:
            codes, levels = levels_of(responses.table, column, "for the standard errors")
            if len(levels) >= FEWEST_UNITS:
                return codes
    return responses.response
