"""The loss of many problems, and its slopes, at points of the unit cube."""

from typing import TYPE_CHECKING

import numpy as np

from .likelihoods import Sample
from .optimiser import Array

if TYPE_CHECKING:
    from .objective import Objective

NUDGE = 1e-6


def nudges_at(points: Array) -> Array:
    """Return steps for finite differences that stay inside the cube."""
    return np.where(points + NUDGE > 1, -NUDGE, NUDGE)


class Surface:
    """Keeps each problem's last values, so that a step in the scale does not rerun the model."""

    def __init__(self, objective: "Objective", sample: Sample) -> None:
        self.objective, self.sample = objective, sample
        self.raw, self.expected = np.empty((2, *sample.rows.shape))
        self._problems, self._part = np.arange(len(sample.rows)), sample

    def loss(self, problems: Array, points: Array) -> Array:
        """Return the loss of the problems at these positions; infinite where the model fails."""
        objective, part = self.objective, self._select(problems)
        parameters = objective.parameters_at(points)
        raw = self.raw[problems] = objective.raw(parameters, part)
        expected = self.expected[problems] = objective.expect(raw, parameters, part)[0]
        return objective.likelihood.loss(expected, part)

    def slopes(self, problems: Array, points: Array) -> tuple[Array, Array]:
        """Return the gradient and Fisher information at the points last given to `loss`."""
        objective, part = self.objective, self._select(problems)
        raw, expected = self.raw[problems], self.expected[problems]
        nudges = nudges_at(points)
        here, there = objective.parameters_at(points), objective.parameters_at(points + nudges)
        changes = np.empty((*points.shape, raw.shape[1]))
        for axis, name in enumerate(here):
            nudged = here | {name: there[name]}
            moved = raw if name in objective.scale.parameters else objective.raw(nudged, part)
            np.subtract(objective.expect(moved, nudged, part)[0], expected, out=changes[:, axis])
        changes[~np.isfinite(changes.sum(axis=2))] = 0
        pull, precision = objective.likelihood.slopes(expected, part)
        gradient = np.vecdot(changes, pull[:, None]) / nudges
        changes *= np.sqrt(precision)[:, None]
        information = changes @ changes.mT
        return gradient, information / (nudges[:, :, None] * nudges[:, None, :])

    def _select(self, problems: Array) -> Sample:
        if not np.array_equal(problems, self._problems):
            self._problems, self._part = problems, self.sample[problems]
        return self._part
