"""How each kind of response scatters about what a model expects.

Arrays have a row for each problem and a column for each row of data.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.random import Generator

from .optimiser import Array

INTERCEPT, SLOPE, NOISE = "scale_intercept", "scale_slope", "noise_sd"
LEAST_NOISE = 1e-3  # of the ratings' SD; without it a perfect fit has an infinite likelihood
ROUNDING = 1e-9
LEAST_VARIANCE = 1e-6  # a certain response would otherwise forbid every step


@dataclass(frozen=True)
class Sample:
    """The data of several problems, padded to one width with rows of no weight.

    `rows` are positions among the responses. `weights` say how often each row counts: 0 when it is
    held out, and any whole number in a bootstrap. `chance` is the probability of a blind guess.
    """

    groups: Array
    rows: Array
    observed: Array
    weights: Array
    chance: Array
    notes: list[Any] = field(default_factory=list, init=False)  # what a predictor worked out

    def __getitem__(self, problems: Array) -> "Sample":
        if np.array_equal(problems, np.arange(len(self.groups))):
            return self
        arrays = (self.groups, self.rows, self.observed, self.weights, self.chance)
        return Sample(*(array[problems] for array in arrays))

    def mean(self, values: Array, weights: Array | None = None) -> Array:
        weights = self.weights if weights is None else weights
        mean: Array = np.vecdot(weights, values) / weights.sum(axis=1)
        return mean[:, None]


class Ratings:
    """Normal noise about a rising line, both solved in closed form."""

    name = "ratings"
    solved: tuple[str, ...] = (INTERCEPT, SLOPE, NOISE)

    def expect(
        self, values: Array, sample: Sample, fixed: Mapping[str, float]
    ) -> tuple[Array, dict[str, Array]]:
        """Return the expected responses, and the parameters that were solved on the way."""
        undefined = np.isnan(values)
        if undefined.any():
            # The mean value lands on the mean rating: the best guess without the model.
            mean = sample.mean(np.where(undefined, 0, values), sample.weights * ~undefined)
            values = np.where(undefined, np.where(np.isnan(mean), 0, mean), values)
        column = np.zeros((len(values), 1))
        if INTERCEPT in fixed:
            pivot, height = column, column + fixed[INTERCEPT]
        else:
            pivot, height = sample.mean(values), sample.mean(sample.observed)
        centred = values - pivot
        if SLOPE in fixed:
            slope = column + fixed[SLOPE]
        else:
            spread = sample.mean(centred**2)
            varies = spread > (ROUNDING * pivot) ** 2
            together = sample.mean(centred * (sample.observed - height))
            slope = np.where(varies, np.maximum(together / spread, 0), 0)
        return height + slope * centred, {INTERCEPT: height - slope * pivot, SLOPE: slope}

    def loss(self, expected: Array, sample: Sample) -> Array:
        """Return, for each problem, a number that is least where the likelihood is greatest."""
        return _total(0.5 * (expected - sample.observed) ** 2, sample)

    def slopes(self, expected: Array, sample: Sample) -> tuple[Array, Array]:
        """Return the loss's slope in each expected response, and its mean second derivative."""
        return sample.weights * (expected - sample.observed), sample.weights

    def log_likelihood(self, expected: Array, observed: Array, noise: Array) -> Array:
        z = (observed - expected) / noise
        density: Array = -0.5 * (z**2 + np.log(2 * np.pi)) - np.log(noise)
        return density

    def draw(self, expected: Array, noise: Array, response: Array, rng: Generator) -> Array:
        """Simulate responses; `response` numbers the response to which each row belongs."""
        drawn: Array = expected + noise * rng.standard_normal(expected.shape)
        return drawn


class Predictions:
    """A yes or a no, with the probability that the model gives."""

    name = "predictions"
    solved: tuple[str, ...] = ()

    def expect(
        self, values: Array, sample: Sample, fixed: Mapping[str, float]
    ) -> tuple[Array, dict[str, Array]]:
        if values.min() >= 0 and values.max() <= 1:
            return values, {}
        chances = np.where(np.isnan(values), sample.chance, values)
        impossible = np.abs(chances - 0.5) > 0.5 + ROUNDING
        return np.where(impossible, np.nan, np.clip(chances, 0, 1)), {}

    def loss(self, expected: Array, sample: Sample) -> Array:
        return _total(-self.log_likelihood(expected, sample.observed, None), sample)

    def slopes(self, expected: Array, sample: Sample) -> tuple[Array, Array]:
        pull = sample.weights / (1 - sample.observed - expected)
        variance = np.maximum(expected * (1 - expected), LEAST_VARIANCE)
        return _finite(pull), sample.weights / variance

    def log_likelihood(self, expected: Array, observed: Array, noise: Array | None) -> Array:
        logged: Array = np.log(np.abs(1 - observed - expected))  # p for a yes, 1 - p for a no
        return logged

    def draw(self, expected: Array, noise: Array, response: Array, rng: Generator) -> Array:
        return (rng.random(expected.shape) < expected).astype(float)


class Choices(Predictions):
    """One of several options. Each option has a row, on which 1 is observed if it was chosen."""

    name = "choices"

    def slopes(self, expected: Array, sample: Sample) -> tuple[Array, Array]:
        pull = -sample.weights * sample.observed / expected
        return _finite(pull), sample.weights / np.maximum(expected, LEAST_VARIANCE)

    def log_likelihood(self, expected: Array, observed: Array, noise: Array | None) -> Array:
        logged: Array = np.log(np.where(observed > 0, expected, 1))
        return logged

    def draw(self, expected: Array, noise: Array, response: Array, rng: Generator) -> Array:
        """Race the options: each finishes first in proportion to its probability."""
        speed = (expected / rng.standard_exponential(expected.shape)).ravel()
        begins = (np.diff(response, axis=1, prepend=-1) != 0).ravel()
        fastest = np.maximum.reduceat(speed, np.flatnonzero(begins))[np.cumsum(begins) - 1]
        chosen: Array = (speed == fastest).reshape(expected.shape).astype(float)
        return chosen


def least_noise(sample: Sample) -> Array:
    """Return the floor under each problem's noise."""
    spread = np.sqrt(sample.mean((sample.observed - sample.mean(sample.observed)) ** 2))
    # Someone who always gave the same rating has no spread, so theirs is taken as one point.
    varies = spread > ROUNDING * np.abs(sample.observed[:, :1])
    return LEAST_NOISE * np.where(varies, spread, 1)


def _total(losses: Array, sample: Sample) -> Array:
    """Sum the rows that count; a held-out row may be impossible without harm."""
    total: Array = np.vecdot(sample.weights, losses)
    if np.isnan(total).any():
        total = np.vecdot(sample.weights, np.where(sample.weights > 0, losses, 0))
    return np.where(np.isnan(total), np.inf, total)


def _finite(values: Array) -> Array:
    return values if np.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0)


Likelihood = Ratings | Predictions
RATINGS, PREDICTIONS, CHOICES = Ratings(), Predictions(), Choices()
