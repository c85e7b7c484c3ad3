"""One model, scale and set of responses, and the search for their best parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from whynet.graphs.errors import WhynetError

from ..parameters import Parameter
from .likelihoods import INTERCEPT, LEAST_NOISE, NOISE, ROUNDING, SLOPE, Likelihood, Sample
from .optimiser import Array, Residuals, jacobian, loss_of, minimise
from .scales import Scale

CANDIDATES_PER_RESTART = 4  # for each free parameter
CELLS_AT_ONCE = 250_000  # problems times rows
# With this standard error, as a share of the range, the 95% interval is as wide as the range.
FLAT_ERROR = 1 / 1.96


class Predictor(Protocol):
    """A model's value for each row of a sample: NaN if undefined, infinite if it failed."""

    keys: list[str]  # the columns on which the values depend
    problems_at_once: int
    failure: str  # why the values were last infinite

    def __call__(self, parameters: Mapping[str, Array], sample: Sample) -> Array: ...


@dataclass(frozen=True)
class Solution:
    """The best fit of each problem. `estimates` has a column for each of the objective's names."""

    points: Array
    estimates: Array
    converged: Array
    expected: Array
    log_likelihood: Array


@dataclass(frozen=True)
class Objective:
    """Searches the unit cube, whose sides are the ranges of the `free` parameters.

    Responses are sorted by group; those of group g are ``bounds[g]:bounds[g + 1]``.
    """

    predictor: Predictor
    scale: Scale
    likelihood: Likelihood
    free: Mapping[str, Parameter]
    fixed: Mapping[str, float]
    observed: Array
    chance: Array
    bounds: Array

    @property
    def names(self) -> list[str]:
        """Everything that is estimated: the free parameters, then those solved in closed form."""
        return [*self.free, *(name for name in self.likelihood.solved if name not in self.fixed)]

    def sample(self, groups: Array) -> Sample:
        """Return one problem for each entry of `groups`, with every response counted once."""
        first, last = self.bounds[groups, None], self.bounds[groups + 1, None] - 1
        wanted = first + np.arange((last - first).max() + 1)
        rows = np.minimum(wanted, last)
        return Sample(groups, rows, self.observed[rows], 1.0 * (wanted <= last), self.chance[rows])

    def parameters_at(self, points: Array) -> dict[str, Array]:
        shares = zip(self.free.items(), points.T, strict=True)
        return {name: stretch(span, share) for (name, span), share in shares}

    def values(self, parameters: Mapping[str, Array], sample: Sample) -> Array:
        """Return the model's values on the response scale."""
        own = {name: x for name, x in parameters.items() if name not in self.scale.parameters}
        raw = self.predictor(own, sample)
        scaling = {
            name: self.fixed[name] if name in self.fixed else parameters[name][:, None]
            for name in self.scale.parameters
        }
        scaled = self.scale.apply(raw, sample.chance, **scaling)
        failed = np.isinf(raw)
        return np.where(failed, np.inf, scaled) if failed.any() else scaled

    def expect(self, points: Array, sample: Sample) -> tuple[Array, dict[str, Array]]:
        values = self.values(self.parameters_at(points), sample)
        return self.likelihood.expect(values, sample, self.fixed)

    def residuals(self, sample: Sample) -> Residuals:
        return lambda points: self.likelihood.residuals(self.expect(points, sample)[0], sample)

    @np.errstate(all="ignore")  # a hopeless point has an infinite loss, and is simply not chosen
    def solve(
        self, sample: Sample, restarts: int, seed: int, hints: Array | None = None
    ) -> Solution:
        """Fit each problem from its `restarts` best candidates, with its hint as one more."""
        count = len(sample.groups)
        starts = self._starts(sample, restarts, seed, hints)
        problem_of = np.repeat(np.arange(count), len(starts) // count)
        at_once = max(1, CELLS_AT_ONCE // sample.rows.shape[1])

        def descend(first: int) -> tuple[Array, Array, Array]:
            part = problem_of[first : first + at_once]
            end = minimise(lambda at: self.residuals(sample[part[at]]), starts[first:][:at_once])
            return end.points, end.loss, end.converged

        ends = map(descend, range(0, len(starts), at_once))
        points, loss, converged = map(np.concatenate, zip(*ends, strict=True))
        best = loss.reshape(count, -1).argmin(axis=1) + np.searchsorted(problem_of, range(count))
        if np.isinf(loss[best]).any():
            raise WhynetError(self.predictor.failure or _IMPOSSIBLE[self.likelihood.name])
        return self._solution(points[best], converged[best], sample)

    def _starts(self, sample: Sample, restarts: int, seed: int, hints: Array | None) -> Array:
        """Screen a Latin hypercube, the same for all problems so that evaluations are shared."""
        count, size = len(sample.groups), len(self.free)
        if not size:
            return np.empty((count, 0))
        rng = np.random.default_rng(seed)
        number = CANDIDATES_PER_RESTART * restarts * size
        strata = rng.permuted(np.tile(np.arange(number), (size, 1)), axis=1).T
        cube = (strata + rng.random(strata.shape)) / number
        candidates = np.broadcast_to(cube[:, None], (number, count, size))
        if hints is not None:
            candidates = np.concatenate([hints[None], candidates])
        residuals = self.residuals(sample)
        losses = np.array([loss_of(residuals(points)) for points in candidates])
        chosen = np.argsort(losses, axis=0, kind="stable")[:restarts].T
        return candidates[chosen, np.arange(count)[:, None]].reshape(-1, size)

    def _solution(self, points: Array, converged: Array, sample: Sample) -> Solution:
        expected, solved = self.expect(points, sample)
        noise = np.ones((len(points), 1))
        if NOISE in self.fixed:
            noise *= self.fixed[NOISE]
        elif NOISE in self.likelihood.solved:
            noise = np.sqrt(sample.mean((expected - sample.observed) ** 2))
            noise = solved[NOISE] = np.maximum(noise, _least_noise(sample))
        found = self.parameters_at(points) | {name: x[:, 0] for name, x in solved.items()}
        estimates = np.array([found[name] for name in self.names]).T.reshape(len(points), -1)
        density = self.likelihood.log_likelihood(expected, sample.observed, noise)
        return Solution(points, estimates, converged, expected, density)

    @np.errstate(all="ignore")
    def diagnose(self, solution: Solution, sample: Sample) -> tuple[Array, Array, Array]:
        """Say which estimates are on a bound, which are flat, and which rows are undefined."""
        points, size = solution.points, len(self.free)
        found = dict(zip(self.names, solution.estimates.T, strict=True))
        residuals = self.residuals(sample)
        slopes = jacobian(residuals, points, residuals(points))
        slopes /= np.reshape(found.get(NOISE, self.fixed.get(NOISE, 1)), (-1, 1, 1))
        information, directions = np.linalg.eigh(slopes @ slopes.mT)
        # The floor keeps rounding in a flat direction from tainting the other parameters.
        variance = (directions**2 / np.maximum(information, 1e-4)[:, None]).sum(axis=2)
        on_bound, flat = np.zeros((2, *solution.estimates.shape), dtype=bool)
        on_bound[:, :size] = np.minimum(points, 1 - points) < 1e-6
        flat[:, :size] = variance > FLAT_ERROR**2
        values = self.values(self.parameters_at(points), sample)
        if SLOPE in self.names[size:]:
            on_bound[:, self.names.index(SLOPE)] = found[SLOPE] == 0
            top, bottom = np.fmax.reduce(values, axis=1), np.fmin.reduce(values, axis=1)
            if INTERCEPT in found:
                flat[:, self.names.index(SLOPE)] = top - bottom <= ROUNDING * np.abs(top)
        if NOISE in found:
            on_bound[:, self.names.index(NOISE)] = found[NOISE] <= _least_noise(sample)[:, 0]
        return on_bound, flat, np.isnan(values)


def stretch(span: Parameter, share: Array) -> Array:
    """Return the values that lie these shares of the way through a range."""
    if span.log:
        value = span.low * (span.high / span.low) ** share
    else:
        value = span.low + (span.high - span.low) * share
    return np.where(share < 1, np.minimum(value, span.high), span.high)


def _least_noise(sample: Sample) -> Array:
    spread = np.sqrt(sample.mean((sample.observed - sample.mean(sample.observed)) ** 2))
    # Someone who always gave the same rating has no spread, so theirs is taken as one point.
    varies = spread > ROUNDING * np.abs(sample.observed[:, :1])
    return LEAST_NOISE * np.where(varies, spread, 1)


_IMPOSSIBLE = {
    "ratings": "The model's values are infinite at every point tried. "
    "Check its parameters' ranges.",
    "predictions": "At every point tried, the model gives an observed response a probability of "
    "0, or a value outside 0 to 1. Use scale='logistic' or scale='lapse'.",
    "choices": "At every point tried, the model gives an observed choice a probability of 0. "
    "Use scale='lapse', which allows for slips.",
}
