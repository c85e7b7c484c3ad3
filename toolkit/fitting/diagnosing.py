"""Finds the estimates that should not be trusted."""

import numpy as np

from .likelihoods import INTERCEPT, NOISE, ROUNDING, SLOPE, Sample, least_noise
from .objective import Objective, Solution
from .optimiser import Array
from .surface import NUDGE, Surface, nudges_at

# With this standard error, as a share of the range, the 95% interval is as wide as the range.
FLAT_ERROR = 1 / 1.96
LEAST_INFORMATION = 1e-4  # keeps rounding in a flat direction from tainting the other parameters


@np.errstate(all="ignore")
def diagnose(
    objective: Objective, solution: Solution, sample: Sample
) -> tuple[Array, Array, Array]:
    """Say which estimates are on a bound, which are flat, and which rows are undefined."""
    points, names, size = solution.points, objective.names, len(objective.free)
    found = dict(zip(names, solution.estimates.T, strict=True))
    surface, everyone = Surface(objective, sample), np.arange(len(points))
    surface.loss(everyone, points)
    noise = np.reshape(found.get(NOISE, objective.fixed.get(NOISE, 1)), (-1, 1, 1))
    information, directions = np.linalg.eigh(surface.slopes(everyone, points)[1] / noise**2)
    errors = directions / np.sqrt(np.maximum(information, LEAST_INFORMATION))[:, None]
    on_bound, flat = np.zeros((2, *solution.estimates.shape), dtype=bool)
    on_bound[:, :size] = np.minimum(points, 1 - points) < NUDGE
    flat[:, :size] = np.linalg.norm(errors, axis=2) > FLAT_ERROR
    values = objective.scaled(surface.raw, found, sample)
    if SLOPE in names[size:]:
        changes = _slope_changes(objective, points, found[SLOPE], sample)
        # The slope has no range. It is flat if the other parameters can stand in for it.
        traded = np.linalg.norm(np.einsum("jp,jpq->jq", changes, errors), axis=1) > found[SLOPE]
        top, bottom = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
        constant = (top - bottom <= ROUNDING * np.abs(top)) & (INTERCEPT in found)
        on_bound[:, names.index(SLOPE)] = found[SLOPE] == 0
        flat[:, names.index(SLOPE)] = traded | constant
    if NOISE in found:
        on_bound[:, names.index(NOISE)] = found[NOISE] <= least_noise(sample)[:, 0]
    return on_bound, flat, np.isnan(values)


def _slope_changes(objective: Objective, points: Array, slope: Array, sample: Sample) -> Array:
    """Return how fast the ratings' best slope changes along each axis."""
    nudges, changes = nudges_at(points), np.empty(points.shape)
    for axis, along in enumerate(np.eye(points.shape[1])):
        nudged = objective.parameters_at(points + nudges * along)
        solved = objective.expect(objective.raw(nudged, sample), nudged, sample)[1]
        changes[:, axis] = solved[SLOPE][:, 0] - slope
    return changes / nudges
