"""Fits to choices, against closed forms."""

import numpy as np
import pandas as pd
import pytest

import whynet as wn
from whynet.decisions import Softmax

BETA = {"beta": wn.Parameter(0.01, 10, log=True)}


def route_model(rule=None, **options):
    net = wn.DecisionNetwork()
    net.add_chance("Weather", ["dry", "rain"], table=[0.5, 0.5])
    net.add_decision("Route", ["walk", "bus", "taxi"], knows=["Weather"])
    net.add_utility("Comfort", parents=["Weather", "Route"], table=[[2, 1, 1], [1, 2, 1]])

    def predict(given, beta=None):
        return wn.choice_probabilities(net, "Route", given=given, rule=rule or Softmax(beta))

    return wn.Model(predict, None if rule else BETA, given=["Weather"], **options)


ROUTES = pd.DataFrame(
    {
        "Weather": ["dry"] * 10 + ["rain"] * 10,
        "chose": ["walk"] * 7 + ["bus", "taxi", "taxi"] + ["bus"] * 8 + ["walk", "taxi"],
    }
).sample(frac=1, random_state=0)
BEST_LOG_LIKELIHOOD = 15 * np.log(0.75) + 5 * np.log(0.125)


def test_softmax_temperature():
    result = wn.fit(route_model(), ROUTES, choices="chose", bootstrap=20)
    assert result.parameters.beta == pytest.approx(np.log(6), rel=1e-4)
    assert result.n == 20
    assert result.bic == pytest.approx(np.log(20) - 2 * BEST_LOG_LIKELIHOOD)
    assert result.estimates.low[0] < np.log(6) < result.estimates.high[0]
    assert len(result.plot().lines[0].get_xdata()) == 6


def test_a_rule_that_forbids_a_choice_needs_lapses():
    with pytest.raises(wn.WhynetError, match="scale='lapse'"):
        wn.fit(route_model("maximizing"), ROUTES, choices="chose")
    result = wn.fit(route_model("maximizing", scale="lapse"), ROUTES, choices="chose", bootstrap=0)
    assert result.parameters.scale_lapse == pytest.approx(0.375, rel=1e-4)
    assert result.log_likelihood == pytest.approx(BEST_LOG_LIKELIHOOD)


def test_menus_of_different_sizes_and_undefined_menus():
    keys = [("short", "x"), ("short", "y"), ("long", "x"), ("long", "y"), ("long", "z")]
    index = pd.MultiIndex.from_tuples(keys, names=["menu", "dish"])
    model = wn.Model(
        lambda p: pd.Series([p, 1 - p, np.nan, np.nan, np.nan], index), {"p": wn.Parameter(0, 1)}
    )
    data = pd.DataFrame({"menu": ["short"] * 4 + ["long"], "dish": list("xxxyz")})
    result = wn.fit(model, data, choices="dish", bootstrap=0)
    assert (result.n, result.undefined) == (5, 1)
    assert result.log_likelihood == pytest.approx(np.log(0.75**3 * 0.25 / 3))


def test_scores_are_not_taken_for_probabilities():
    model = wn.Model(lambda: pd.Series({"walk": 0.9, "bus": 0.9, "taxi": 0.9}))
    with pytest.raises(wn.WhynetError, match=r"sum to 2\.7"):
        wn.fit(model, ROUTES, choices="chose")


def test_an_unknown_option_is_named():
    with pytest.raises(wn.WhynetError, match="'tram'"):
        wn.fit(route_model(), ROUTES.replace("taxi", "tram"), choices="chose")


def test_recovery_from_choices():
    design = pd.DataFrame({"Weather": ["dry", "rain"] * 200})
    truth = {"beta": wn.Parameter(0.2, 3)}
    result = wn.recover(route_model(), design, responses="choices", truth=truth, samples=20)
    assert result.table.r.iloc[0] > 0.95
    assert abs(result.table.bias.iloc[0]) < 0.1
