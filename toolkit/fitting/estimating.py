"""The three kinds of fit: to all the data, to resamples of it, and with a fold held out."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from .batches import Effort, batches_of
from .diagnosing import diagnose
from .objective import Objective
from .optimiser import Array
from .responses import PARTICIPANT, Responses, levels_of

RESAMPLE_TOLERANCE = 1e-3  # about this much log-likelihood; far finer than an interval
FEWEST_UNITS = 5  # with fewer people than this, their responses are the units of sampling


@dataclass(frozen=True)
class Estimated:
    """The first five have a row for each group, and the rest an entry for each row of data."""

    points: Array
    estimates: Array
    converged: Array
    on_bound: Array
    flat: Array
    expected: Array
    log_likelihood: Array
    undefined: Array


def estimate(objective: Objective, effort: Effort, label: str) -> Estimated:
    """Fit each group."""
    batches = [groups for groups, _ in batches_of(objective, 1)]
    done = effort.run(f"Fitting {label}", _fit, [(objective, effort, x) for x in batches])
    rows, *found = map(np.concatenate, zip(*done, strict=True))
    by_group, by_row = np.argsort(np.concatenate(batches)), np.argsort(rows, kind="stable")
    return Estimated(*(x[by_group] for x in found[:5]), *(x[by_row] for x in found[5:]))


def _fit(objective: Objective, effort: Effort, groups: Array) -> tuple[Array, ...]:
    sample = objective.sample(groups)
    best = objective.search(sample, effort.restarts, effort.seed)
    on_bound, flat, undefined = diagnose(objective, best, sample)
    real = sample.weights > 0
    per_group = (best.points, best.estimates, best.converged, on_bound, flat)
    per_row = (best.expected[real], best.log_likelihood[real], undefined[real])
    return sample.rows[real], *per_group, *per_row


def independent_units(responses: Responses) -> Array:
    """Number, from 0 within each group, the people or the responses that are resampled."""
    group = responses.group
    if PARTICIPANT in responses.table and responses.by != PARTICIPANT:
        people = levels_of(responses.table, PARTICIPANT, "to tell people apart")[0]
        within = pd.Series(people).groupby(group).rank(method="dense")
        if within.groupby(group).max().min() >= FEWEST_UNITS:
            return within.to_numpy(dtype=np.int64) - 1
    numbers: Array = responses.response - responses.response[responses.bounds[group]]
    return numbers


def intervals(
    objective: Objective, points: Array, unit: Array, resamples: int, effort: Effort, label: str
) -> Array:
    """Return the ends of the 95% percentile intervals, as (2, groups, estimates)."""
    shape = (len(points), resamples, len(objective.names))
    if 0 in shape:
        return np.full((2, shape[0], shape[2]), np.nan)
    batches = batches_of(objective, resamples)
    work = [(objective, effort, x, points[x], unit, i) for i, (x, _) in enumerate(batches)]
    found = np.empty(shape)
    for batch, done in zip(batches, effort.run(f"Resampling {label}", _refit, work), strict=True):
        found[batch] = done
    ends: Array = np.quantile(found, [0.025, 0.975], axis=1)
    return ends


def _refit(
    objective: Objective, effort: Effort, groups: Array, starts: Array, unit: Array, number: int
) -> Array:
    """Resampling reweights the responses, so a learner still sees every trial in its order."""
    sample = objective.sample(groups)
    units = unit[sample.rows]
    sizes = units.max(axis=1, keepdims=True) + 1
    shares = (np.arange(sizes.max()) < sizes) / sizes
    rng = np.random.default_rng([effort.seed, number])
    # NumPy gives the last unit what rounding leaves over, so the padding goes first.
    drawn = rng.multinomial(sizes[:, 0], shares[:, ::-1])[:, ::-1]
    weights = sample.weights * np.take_along_axis(drawn, units, axis=1)
    tolerance = RESAMPLE_TOLERANCE / weights.shape[1]
    return objective.solve(replace(sample, weights=weights), starts[:, None], tolerance).estimates


def hold_out(objective: Objective, fold: Array, effort: Effort, label: str) -> tuple[Array, Array]:
    """Return each row's expected response and log-likelihood, from a fit without its fold."""
    work = [(objective, effort, *x, fold) for x in batches_of(objective, fold.max() + 1)]
    done = effort.run(f"Cross-validating {label}", _predict_fold, work)
    rows, expected, log_likelihood = map(np.concatenate, zip(*done, strict=True))
    order = np.argsort(rows)
    return expected[order], log_likelihood[order]


def _predict_fold(
    objective: Objective, effort: Effort, groups: Array, folds: Array, fold: Array
) -> tuple[Array, Array, Array]:
    """The full fit is no starting point, because it has seen the held-out responses."""
    sample = objective.sample(groups)
    held = (fold[sample.rows] == folds[:, None]) & (sample.weights > 0)
    training = replace(sample, weights=sample.weights * ~held)
    best = objective.search(training, effort.restarts, effort.seed)
    return sample.rows[held], best.expected[held], best.log_likelihood[held]
