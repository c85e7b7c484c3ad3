"""Fitting a three-parameter Rescorla-Wagner model, and the commands that learn and fit."""

import tempfile
from pathlib import Path

import commands
import numpy as np
from case import Race, benchmark

import whynet as wn
from support.people import chance_of_yes, rescorla_wagner, simulated_people

PEER = "cpm-toolbox, SessionWrapper with numba"
PEOPLE = {"small": 21, "usual": 210, "large": 2100}
RESTARTS = 5
RANGES = {"rate": (0, 1), "slope": (0, 20), "bias": (-10, 10)}
MODEL = wn.Model(wn.RescorlaWagner(), ["rate"])


def fit_with_whynet(frame, **options):
    trials = wn.Trials(frame, ["cause"], "effect", "participant")
    return wn.fit(MODEL, trials, predictions="yes", restarts=RESTARTS, progress=False, **options)


def fit_with_cpm(frame, learn):
    """The quickest form that cpm-toolbox documents: whole sessions, and its cheaper Hessian."""
    from cpm.generators import Parameters, SessionWrapper, Value
    from cpm.optimisation import FminBound, minimise

    def session(parameters, data):
        expected = learn(data["cause"], data["effect"], parameters.rate.value)[0]
        return {"dependent": chance_of_yes(expected, parameters.slope.value, parameters.bias.value)}

    data = frame[["participant", "cause", "effect"]].assign(observed=frame["yes"])
    values = {name: Value(np.mean(x), *x, prior="uniform") for name, x in RANGES.items()}
    search = FminBound(
        model=SessionWrapper(session, data[data["participant"] == 1], Parameters(**values)),
        data=data.groupby("participant"),
        minimisation=minimise.LogLikelihood.bernoulli,
        number_of_starts=RESTARTS,
        ppt_identifier="participant",
        hessian="finite_differences",
        approx_grad=True,
    )
    search.optimise()
    return -np.array([person["fun"] for person in search.fit])


def as_good(ours, theirs):
    """Either search may miss a peak now and then; ours must not lose on the whole."""
    gap = ours - theirs
    return np.median(np.abs(gap)) < 1e-3 and gap.mean() > -0.005


@benchmark("Fit each person", sizes=("small", "usual"))
def each_person(size, rng):
    import numba

    people, learn = PEOPLE[size], numba.njit(rescorla_wagner)
    frame = simulated_people(rng, people)
    fit_with_cpm(frame.head(40), learn)  # imports and compiles, which is not to be timed
    return Race(
        f"{people} people, 40 trials, 3 parameters, {RESTARTS} starts",
        lambda: fit_with_whynet(frame, by="participant", bootstrap=0).statistics["log_likelihood"],
        PEER,
        lambda: fit_with_cpm(frame, learn),
        as_good,
    )


@benchmark("Fit each person", sizes=("large",))
def many_people(size, rng):
    frame = simulated_people(rng, 2100)
    work = f"2,100 people, 40 trials, 3 parameters, {RESTARTS} starts"
    return Race(work, lambda: fit_with_whynet(frame, by="participant", bootstrap=0))


@benchmark("Fit pooled")
def pooled(size, rng):
    import numba

    people = PEOPLE[size]
    frame = simulated_people(rng, people)
    one_person = numba.njit(rescorla_wagner)

    @numba.njit
    def everyone(cause, effect, rate):
        expected = np.empty(len(cause))
        for first in range(0, len(cause), 40):
            rows = slice(first, first + 40)
            expected[rows] = one_person(cause[rows], effect[rows], rate)[0]
        return (expected,)

    fit_with_cpm(frame.head(40), everyone)
    return Race(
        f"{people:,} people, 40 trials, 3 parameters, {RESTARTS} starts",
        lambda: np.array([fit_with_whynet(frame, bootstrap=0).log_likelihood]),
        PEER,
        lambda: fit_with_cpm(frame.assign(participant=1), everyone),
        as_good,
    )


def command_race(name, size, rng, work, *options):
    frame = simulated_people(rng, PEOPLE[size])
    folder = tempfile.TemporaryDirectory()
    frame.to_csv(Path(folder.name, "trials.csv"), index=False)

    def run():
        data, out = Path(folder.name, "trials.csv"), Path(folder.name, "out")
        return commands.whynet(name, data, "--participant", "participant", "--out", out, *options)

    return Race(f"{PEOPLE[size]:,} people, 40 trials, {work}", run)


@benchmark("whynet learn")
def learn_command(size, rng):
    return command_race("learn", size, rng, "6 learners")


@benchmark("whynet fit")
def fit_command(size, rng):
    options = ["--predictions", "yes", "--model", "rescorla_wagner", "--bootstrap", 0]
    return command_race("fit", size, rng, "1 learner, 10 folds, report, no bootstrap", *options)
