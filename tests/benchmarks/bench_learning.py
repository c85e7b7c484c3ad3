"""The learners, beside the NumPy or plain Python that a researcher would otherwise write."""

import importlib
import tempfile

import commands
import numpy as np
import pandas as pd
from case import Race, benchmark

import whynet as wn
from support.learning import noisy_gate, random_trials

SAMPLES = 100_000


def steady_state():
    """Time the compiled loops, which a process turns to after its first few small jobs."""
    importlib.import_module("numba")


def within(tolerance):
    return lambda ours, theirs: np.abs(np.ravel(ours) - np.ravel(theirs)).max() < tolerance


def random_cells(rng, trials):
    return rng.multinomial(trials - 8, rng.dirichlet([4] * 4)) + 2


@benchmark("Causal support")
def support(size, rng):
    steady_state()
    count = {"small": 10, "usual": 114, "large": 400}[size]
    tables = np.array([random_cells(rng, 40) for _ in range(count)])

    def monte_carlo():
        values = []
        for a, b, c, d in tables:
            w0, w1 = rng.random((2, SAMPLES))
            p = w0 + w1 - w0 * w1
            shared = w0**c * (1 - w0) ** d
            values.append(
                np.log((shared @ (p**a * (1 - p) ** b)) / (shared @ (w0**a * (1 - w0) ** b)))
            )
        return values

    return Race(
        f"{count:,} tables of 40 trials",
        lambda: wn.causal_support(*tables.T),
        "NumPy, the customary 100,000 samples a table",
        monte_carlo,
        lambda ours, theirs: np.median(abs(ours - theirs)) < 0.05,
    )


@benchmark("Mean learning curve")
def curve(size, rng):
    runs = {"small": 10_000, "usual": 100_000, "large": 1_000_000}[size]
    cells = random_cells(rng, 40)
    design, learner = wn.Design.from_counts(*cells), wn.RescorlaWagner(absent_salience=-0.2)

    def across_runs():
        kinds = np.tile(np.arange(4, dtype=np.int8).repeat(cells), (runs, 1))
        background, strength, moments = np.zeros(runs), np.zeros(runs), []
        for kind in rng.permuted(kinds, axis=1).T.copy():
            present = kind < 2
            step = 0.5 * ((kind % 2 == 0) - background - strength * present)
            background += 0.4 * step
            strength += np.where(present, 0.7, -0.2) * step
            moments.append((strength.mean(), strength.std()))
        return moments

    return Race(
        f"Rescorla-Wagner, {runs:,} shuffles of 40 trials",
        lambda: wn.learning_curve(learner, design, shuffles=runs)[["strength", "sd"]].to_numpy(),
        "NumPy, vectorised across runs",
        across_runs,
        within(3 / np.sqrt(runs)),
    )


@benchmark("Bayesian learner, one cause")
def one_cause(size, rng):
    steady_state()
    length = {"small": 100, "usual": 1000, "large": 10_000}[size]
    trials = wn.Design.from_counts(*random_cells(rng, length)).trials()

    def on_a_grid():
        points, weights = np.polynomial.legendre.leggauss(100)
        points = (points + 1) / 2
        w0, w1 = np.meshgrid(points, np.concatenate([-points, [0], points]))
        joint = np.outer(np.concatenate([weights, [2], weights]), weights)
        chance = noisy_gate(True, w1[..., None], w0)
        factors, means = [[1 - w0, w0], [1 - chance, chance]], []
        for present, seen in trials.frame[["cause", "effect"]].to_numpy():
            joint *= factors[present][seen]
            joint /= joint.sum()
            means.append(np.vdot(joint, w1))
        return means

    return Race(
        f"One run of {length:,} trials",
        lambda: wn.learn("bayesian", trials).strength.to_numpy(),
        "NumPy, a 100 × 201 grid",
        on_a_grid,
        within(0.01),
    )


@benchmark("Bayesian learner, several causes")
def several_causes(size, rng):
    causes, length = {"small": (2, 40), "usual": (3, 100), "large": (10, 200)}[size]
    trials = random_trials(rng, causes, length)

    def weighted_draws():
        draws = rng.choice([1, 0, -1], (causes, 10**6)) * rng.random((causes, 10**6))
        spares, misses = 1 + np.minimum(draws, 0), 1 - np.maximum(draws, 0)
        quiet, weights, means = rng.random(10**6), np.ones(10**6), []
        for present, seen in zip(trials.sequences.present, trials.sequences.effect, strict=True):
            chance = spares[present].prod(axis=0) * (1 - quiet * misses[present].prod(axis=0))
            weights *= chance if seen else 1 - chance
            means.append(draws @ weights / weights.sum())
        return means

    def ours():
        return wn.learn("bayesian", trials).strength.to_numpy()

    if causes > 3:  # Weighted draws are far off by now, and nothing else gives an answer.
        return Race(f"{causes} causes, {length} trials, sampled to within 0.02", ours)
    peer = "NumPy, a million weighted draws (to 0.02)"
    return Race(
        f"{causes} causes, {length} trials, exact", ours, peer, weighted_draws, within(0.02)
    )


@benchmark("Trials and learn")
def many_participants(size, rng):
    steady_state()
    people = {"small": 210, "usual": 25_000, "large": 250_000}[size]
    cause, effect = rng.integers(0, 2, (2, 40 * people))
    frame = pd.DataFrame({"who": np.arange(people).repeat(40), "C": cause, "E": effect})

    def ours():
        return wn.learn("rescorla_wagner", wn.Trials(frame, ["C"], "E", "who")).strength.to_numpy()

    def in_a_loop():
        states, rows = {}, []
        for who, present, seen in zip(*(frame[name].tolist() for name in frame), strict=True):
            background, strength = states.get(who, (0.0, 0.0))
            expected = background + strength * present
            step = 0.5 * (seen - expected)
            states[who] = background + 0.4 * step, strength + 0.7 * step * present
            rows.append(states[who][1])
        return frame.assign(strength=rows).strength.to_numpy()

    work = f"Rescorla-Wagner, {people:,} people × 40 trials"
    return Race(work, ours, "A Python loop", in_a_loop, within(1e-12))


def learner_call(size):
    people = {"small": 1, "usual": 210, "large": 10_000}[size]
    code = (
        f"import whynet as wn; wn.learn('bayesian', wn.Design('15C+ 5C- 5+ 15-').trials({people}))"
    )
    return f"A new process, {people:,} × 40 trials", code


@benchmark("First learner call, new install")
def first_call(size, rng):
    work, code = learner_call(size)

    def with_an_empty_cache():
        with tempfile.TemporaryDirectory() as cache:
            return commands.python(code, {"NUMBA_CACHE_DIR": cache})

    return Race(work, with_an_empty_cache)


@benchmark("First learner call, afterwards")
def later_call(size, rng):
    work, code = learner_call(size)
    return Race(work, lambda: commands.python(code))
