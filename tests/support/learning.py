"""Random trials, and slow, plain versions of the learners to check the fast ones against."""

import itertools
import string

import numpy as np
import pandas as pd

import whynet as wn


def trials_of(present, effect, participant=0):
    frame = pd.DataFrame(present).rename(columns=lambda i: string.ascii_uppercase[i])
    causes = list(frame)
    frame = frame.assign(E_=effect, who=participant)
    return wn.Trials(frame, causes, "E_", "who")


def noisy_gate(present, strengths, background):
    acting = present * strengths
    missed = (1 - background) * np.prod(1 - np.maximum(acting, 0), axis=-1)
    return np.prod(1 + np.minimum(acting, 0), axis=-1) * (1 - missed)


def random_trials(rng, causes, length, participants=1):
    present = rng.random((length * participants, causes)) < 0.5
    strengths = rng.choice([1, 0, -1], causes) * rng.uniform(0.3, 0.9, causes)
    effect = rng.random(len(present)) < noisy_gate(present, strengths, 0.3)
    return trials_of(present, effect, np.arange(participants).repeat(length))


def delta_rule(present, effect, background, there, away, rates, asymptote=1, prevents=None):
    """The paper's update, one number at a time. `prevents(cause, weight)` makes the gate noisy."""
    weights, base, history = [0.0] * present.shape[1], 0.0, []
    for shown, seen in zip(present.tolist(), effect.tolist(), strict=True):
        expected, spared = base, 1
        for cause, weight in enumerate(weights):
            if shown[cause] and prevents is None:
                expected += weight
            elif shown[cause] and prevents(cause, weight):
                spared *= 1 + weight
            elif shown[cause]:
                expected += (1 - expected) * weight
        step = rates[seen] * (asymptote * seen - expected * spared)
        base += background * step
        weights = [w + (there if shown[i] else away)[i] * step for i, w in enumerate(weights)]
        history.append([*weights, base, expected * spared])
    return np.array(history)


def bayes_by_structure(present, effect, points=12, shares=(1, 1, 1), density=lambda w0, w: 1):
    """Integrate each structure on a Legendre grid: its probability, and each strength's moments."""
    nodes, weights = np.polynomial.legendre.leggauss(points)
    causes = present.shape[1]
    grid = np.array(list(itertools.product((nodes + 1) / 2, repeat=causes + 1)))
    prior = np.prod(list(itertools.product(weights, repeat=causes + 1)), axis=1)
    prior *= density(grid[:, 0], grid[:, 1:])
    masses, moments = [], 0
    for signs in itertools.product((1, 0, -1), repeat=causes):
        strengths = grid[:, 1:] * signs
        chance = noisy_gate(present[:, None], strengths, grid[:, 0])
        joint = prior * np.where(effect[:, None], chance, 1 - chance).prod(axis=0)
        joint *= np.prod([shares[1 - sign] for sign in signs])
        masses.append(joint.sum())
        moments = moments + joint @ np.array([strengths, strengths**2])
    mean, square = moments / sum(masses)
    return np.array(masses) / sum(masses), mean, np.sqrt(square - mean**2)
