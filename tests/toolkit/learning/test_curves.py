import itertools

import numpy as np
import pandas as pd
import pytest

import whynet as wn
from support.learning import trials_of


def every_order(design):
    """Each distinct order of the second of two phases, as one participant each."""
    rows = np.arange(len(design.counts)).repeat(design.counts).tolist()
    first = design.phase_starts[1]
    orders = np.array([[*rows[:first], *x] for x in set(itertools.permutations(rows[first:]))])
    kinds, who = design.kinds, np.arange(len(orders)).repeat(len(design))
    return trials_of(kinds.present[orders.ravel()], kinds.effect[orders.ravel()], who)


@pytest.mark.parametrize("learner", ["delta_p", "causal_power", "bayesian"])
@pytest.mark.parametrize("text", ["2A+ / 2A+, 1A-, 1+, 2-", "1A+ / 2AB+, 1B-, 2-"])
def test_exact_curves_against_listing_every_order(learner, text):
    design = wn.Design(text)
    groups = wn.learn(learner, every_order(design)).groupby(["trial", "cause"]).strength
    curve = wn.learning_curve(learner, design)
    np.testing.assert_allclose(curve.strength, groups.mean(), atol=1e-12)
    np.testing.assert_allclose(curve.sd, groups.std(ddof=0), atol=1e-7)
    np.testing.assert_allclose(curve.defined, groups.count() / groups.size())
    assert (curve.error.dropna() == 0).all()


@pytest.mark.parametrize("learner", ["delta_p", "augmented_rescorla_wagner"])
def test_shuffles_are_right_within_their_error(learner):
    design = wn.Design("1A+ / 2AB+, 1B-, 1A-, 2-")
    groups = wn.learn(learner, every_order(design)).groupby(["trial", "cause"]).strength
    curve = wn.learning_curve(learner, design, shuffles=20_000)
    assert not (abs(curve.strength - groups.mean().to_numpy()) > 4 * curve.error + 1e-9).any()
    np.testing.assert_allclose(curve.sd, groups.std(ddof=0), atol=0.015)
    np.testing.assert_allclose(curve.runs / 20_000, groups.count() / groups.size(), atol=0.015)


def test_ratings_come_every_few_trials_and_at_the_end():
    curve = wn.learning_curve("rescorla_wagner", "7A+", every=3)
    assert curve.trial.tolist() == [3, 6, 7]
    assert (
        curve.strength.tolist() == wn.learn("rescorla_wagner", "7A+").strength[[2, 5, 6]].tolist()
    )
    assert (curve.error == 0).all()


def test_a_sampled_learner_passes_on_its_error():
    assert (wn.learning_curve(wn.BayesianLearner(method="sampled"), "3AB+").error > 0).all()


@pytest.mark.parametrize(
    "options",
    [{"shuffles": 0}, {"shuffles": "all"}, {"shuffles": 10**12}, {"every": 0}, {"seed": -1}],
)
def test_bad_options_are_named(options):
    with pytest.raises(wn.WhynetError, match=next(iter(options))):
        wn.learning_curve("rescorla_wagner", "2A+, 2-", **options)


def test_plots_show_the_means_and_people():
    learned = wn.learn("rescorla_wagner", wn.Design("4A+, 4AB-").trials(5))
    people = pd.DataFrame({"trial": 8, "cause": "B", "strength": [-0.2, -0.6]})
    lines = [line.get_ydata() for line in learned.plot(people=people).lines]
    means = learned.groupby(["cause", "trial"]).strength.mean()
    assert np.concatenate(lines[:3]) == pytest.approx([*means["A"], *means["B"], -0.4])
    with pytest.raises(wn.WhynetError, match="'cause', 'trial', 'strength'"):
        learned.plot(people=people[["trial", "strength"]])


def test_conditions_get_a_line_each():
    curves = [wn.learning_curve("bayesian", x).assign(condition=x) for x in ("3A+, 3-", "3A-, 3+")]
    legend = pd.concat(curves).plot().get_legend()
    assert [text.get_text() for text in legend.texts] == ["3A+, 3-", "3A-, 3+"]


def test_structure_plots():
    learned = wn.learn("bayesian", "3- / 3ABC+")
    assert len(learned.plot(structures="B").collections) == 3
    assert len(wn.learning.structure_probabilities("bayesian", "3ABC+").plot().collections) == 9
    with pytest.raises(wn.WhynetError, match="'A', 'B', 'C'"):
        learned.plot(structures=True)


def test_pandas_own_plots_still_work():
    learned = wn.learn("rescorla_wagner", "5A+")
    assert learned.plot(x="trial", y="background").get_xlabel() == "trial"
    assert len(learned[["strength", "background"]].plot().lines) == 2
    assert len(learned.plot.scatter("trial", "strength").collections) == 1
