"""Many small bounded least-squares problems, stepped together.

SciPy's optimisers take one problem at a time, and their overhead is far above the cost of one
person's likelihood. Here every restart of every person advances in the same array operations.
The steps are Levenberg-Marquardt's. Where the loss has stopped falling quickly, the Gauss-Newton
curvature is poor and BFGS updates take over (the hybrid of Fletcher and Xu).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Residuals = Callable[[Array], Array]  # points (problems, parameters) -> (problems, rows)

MOST_STEPS = 300
TOLERANCE = 1e-8  # of the loss, as a share of it
SHORTEST_STEP = 1e-9
NUDGE = 1e-6
QUICK_FALL = 0.2
LEAST_DAMPING = 1e-10


@dataclass(frozen=True)
class Minimum:
    """Where each problem ended, half its sum of squares there, and whether it had settled."""

    points: Array
    loss: Array
    converged: Array


def loss_of(residuals: Array) -> Array:
    """Half the sum of squares of each row; infinite where it cannot be computed."""
    loss = 0.5 * np.einsum("jn,jn->j", residuals, residuals)
    return np.where(np.isnan(loss), np.inf, loss)


def jacobian(residuals: Residuals, points: Array, here: Array) -> Array:
    """Forward differences that stay in the unit cube, as (problems, parameters, rows)."""
    slopes = np.empty((*points.shape, here.shape[1]))
    for axis in range(points.shape[1]):
        nudge = np.where(points[:, axis] + NUDGE > 1, -NUDGE, NUDGE)
        nudged = points.copy()
        nudged[:, axis] += nudge
        slopes[:, axis] = (residuals(nudged) - here) / nudge[:, None]
    slopes[~np.isfinite(slopes)] = 0
    return slopes


def minimise(residuals_of: Callable[[Array], Residuals], starts: Array) -> Minimum:
    """Minimise within the unit cube from each row of `starts`.

    `residuals_of(problems)` returns the residual function of the problems at those positions.
    """
    count, size = starts.shape
    points = starts.copy()
    here = residuals_of(np.arange(count))(points)
    loss = loss_of(here)
    running = np.isfinite(loss) & (size > 0)
    gradient, last_step = np.zeros((2, count, size))
    curvature = np.zeros((count, size, size))
    damping = np.full(count, 1e-3)
    slow = np.zeros(count, dtype=bool)
    moved = np.flatnonzero(running)
    for _ in range(MOST_STEPS):
        if moved.size:
            slopes = jacobian(residuals_of(moved), points[moved], here[moved])
            change = np.einsum("jpn,jn->jp", slopes, here[moved]) - gradient[moved]
            updated, valid = _bfgs(curvature[moved], last_step[moved], change)
            use_update = (slow[moved] & valid)[:, None, None]
            curvature[moved] = np.where(use_update, updated, slopes @ slopes.mT)
            gradient[moved] += change
        at = np.flatnonzero(running)
        if not at.size:
            break
        trial = _step(points[at], gradient[at], curvature[at], damping[at])
        step = trial - points[at]
        hoped = -np.vecdot(step, gradient[at] + 0.5 * _times(curvature[at], step))
        there = residuals_of(at)(trial)
        trial_loss = loss_of(there)
        gain = loss[at] - trial_loss
        better = gain > 0
        negligible = np.abs(hoped) <= TOLERANCE * loss[at]
        # Heavy damping can hide a long shallow valley, so it is lifted before stopping.
        settled = negligible & (~better | (damping[at] <= LEAST_DAMPING))
        running[at] = ~settled & (np.abs(step).max(axis=1) > SHORTEST_STEP)
        factor = np.where(gain > 0.5 * hoped, np.where(negligible, 1e-4, 0.2), 1.5)
        raised = np.maximum(damping[at] * 8, 1e-6)
        damping[at] = np.where(better, np.maximum(damping[at] * factor, LEAST_DAMPING), raised)
        moved = at[better]
        slow[moved] = gain[better] < QUICK_FALL * loss[moved]
        points[moved], last_step[moved] = trial[better], step[better]
        here[moved], loss[moved] = there[better], trial_loss[better]
        moved = moved[running[moved]]
    return Minimum(points, loss, ~running & np.isfinite(loss))


def _times(matrices: Array, vectors: Array) -> Array:
    product: Array = np.einsum("jpq,jq->jp", matrices, vectors)
    return product


def _bfgs(curvature: Array, step: Array, change: Array) -> tuple[Array, Array]:
    """Return the updated curvature, and whether it is still positive definite."""
    bent = _times(curvature, step)
    seen, assumed = np.vecdot(step, change), np.vecdot(step, bent)
    valid = (assumed > 0) & (seen > 1e-3 * assumed)

    def outer(vectors: Array, divisor: Array) -> Array:
        scaled: Array = vectors / np.where(valid, divisor, 1)[:, None]
        return scaled[:, :, None] * vectors[:, None, :]

    return curvature + outer(change, seen) - outer(bent, assumed), valid


def _step(points: Array, gradient: Array, curvature: Array, damping: Array) -> Array:
    """Take a damped Newton step; a parameter that meets a bound stays there as the rest adjust."""
    identity = np.eye(points.shape[1])
    size = np.einsum("jpp->j", curvature)
    system = curvature + (damping * np.where(size > 1e-200, size, 1))[:, None, None] * identity
    pinned = ((points <= 0) & (gradient > 0)) | ((points >= 1) & (gradient < 0))
    trial = points
    for _ in range(points.shape[1]):
        left = np.where(pinned[:, :, None], identity, system)
        right = np.where(pinned, trial - points, -gradient)
        wanted = points + np.linalg.solve(left, right[:, :, None])[:, :, 0]
        trial = np.where(pinned, trial, np.clip(wanted, 0, 1))
        crossed = ~pinned & (trial != wanted)
        if not crossed.any():
            break
        pinned |= crossed
    return trial
