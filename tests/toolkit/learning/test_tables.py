import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln, gammaln, logsumexp

import whynet as wn
from support.shared import shared

MEASURES = [wn.delta_p, wn.causal_power, wn.ei_rule, wn.causal_support, wn.bayesian_strength]


def reference(name):
    table = pd.read_csv(shared(f"reference/{name}.csv"))
    return table, [table[cell] for cell in "abcd"]


def test_reference_tables():
    table, cells = reference("bayes_tables")
    assert abs(wn.bayesian_strength(*cells) - table.strength).max() < 1e-8
    for direction in ("generative", "preventive"):
        support = wn.causal_support(*cells, direction=direction)
        assert abs(support - table[f"support_{direction}"]).max() < 1e-8


def test_values_tabulated_with_the_114_conditions():
    table, cells = reference("perales_shanks_tabulated")
    assert abs(wn.causal_support(*cells) - table.support_noisy_or).max() < 0.03
    preventive = wn.causal_support(*cells, direction="preventive")
    assert abs(preventive - table.support_noisy_and_not).max() < 0.03
    assert abs(wn.ei_rule(*cells) - table.EI).max() < 0.006


counts = st.integers(0, 6) | st.integers(0, 3000)
shapes = st.tuples(*[st.sampled_from([0.01, 0.3, 1, 2.5, 40, 900])] * 2)


@given(st.lists(st.tuples(*[counts] * 4), min_size=5, max_size=5), shapes, shapes)
def test_skipping_small_terms_changes_nothing(tables, background, strength):
    (p, q), (r, s) = background, strength
    priors = {"background_prior": background, "strength_prior": strength}
    found = wn.causal_support(*np.array(tables).T, direction="preventive", **priors)
    for (a, b, c, d), support in zip(tables, found, strict=True):
        k = np.arange(b + 1)
        terms = gammaln(b + 1) - gammaln(k + 1) - gammaln(b - k + 1)
        terms += betaln(p + a + c + k, q + b + d - k) + betaln(r + k, s + a) - betaln(r, s)
        assert support == pytest.approx(logsumexp(terms) - betaln(p + a + c, q + b + d), abs=1e-8)


@given(st.tuples(*[st.integers(0, 300)] * 4), st.sampled_from([0.5, 1, 3]))
def test_a_beta_density_gives_the_closed_form(cells, shape):
    def density(w0, w1):
        return (1 - w0) ** 4 * abs(w1) ** (shape - 1)

    for measure in (wn.bayesian_strength, wn.causal_support):
        exact = measure(*cells, background_prior=(1, 5), strength_prior=(shape, 1))
        assert measure(*cells, prior=density) == pytest.approx(exact, abs=1e-6)


def test_sparse_and_strong_against_a_midpoint_sum():
    w0, w1 = np.meshgrid(*[(np.arange(1000) + 0.5) / 1000] * 2)
    generative = np.exp(-5 * w0 - 5 * (1 - w1)) + np.exp(-5 * (1 - w0) - 5 * w1)
    preventive = np.exp(-5 * (1 - w0)) * (np.exp(-5 * w1) + np.exp(-5 * (1 - w1)))

    def joint(prior, p):
        return prior / prior.sum() * p**6 * (1 - p) ** 2 * w0**2 * (1 - w0) ** 6

    plus, minus = joint(generative, w0 + w1 - w0 * w1), joint(preventive, w0 * (1 - w1))
    absent = (joint(generative, w0) + joint(preventive, w0)) / 2
    strength = (w1 * (plus - minus)).sum() / (plus + minus + absent).sum()
    support = np.log(plus.sum() / joint(generative, w0).sum())
    found = [f(6, 2, 2, 6, prior="sparse_and_strong") for f in MEASURES[3:]]
    assert found == pytest.approx([support, strength], abs=1e-5)


def test_a_rough_density_is_answered_only_with_its_error():
    def step(w0, w1):
        return abs(w1) > 0.37

    with pytest.raises(wn.WhynetError, match="rough"):
        wn.bayesian_strength(5, 3, 3, 5, prior=step)
    posterior = wn.learning.strength_posterior(5, 3, 3, 5, wn.BayesianLearner(prior=step))
    assert 1e-4 < posterior.error < 0.05


@pytest.mark.parametrize("prior", [lambda w0, w1: w1, lambda w0: 1, lambda w0, w1: 0, "flat"])
def test_bad_priors(prior):
    with pytest.raises(wn.WhynetError, match="prior"):
        wn.bayesian_strength(1, 1, 1, 1, prior=prior)


def test_undefined_is_nan_and_never_zero():
    assert np.isnan([wn.delta_p(3, 1, 0, 0), wn.ei_rule(0, 0, 0, 0)]).all()
    assert np.isnan(wn.causal_power([8, 0, 3], [0, 8, 1], [8, 0, 0], [0, 8, 0])).all()
    assert wn.causal_power(0, 8, 0, 8, direction="generative") == 0
    assert wn.causal_power(8, 0, 8, 0, direction="preventive") == 0
    assert wn.causal_power([15, 6, 4], [5, 2, 4], [5, 8, 4], [15, 0, 4]).tolist() == [
        2 / 3,
        -0.25,
        0,
    ]


def test_huge_counts():
    assert wn.delta_p(3e300, 1e300, 1e300, 3e300) == pytest.approx(0.5)
    cells = np.array([3, 1, 1, 3]) * 10**8
    assert wn.bayesian_strength(*cells) == pytest.approx(2 / 3, abs=1e-7)
    information = 0.75 * np.log(1.5) + 0.25 * np.log(0.5)
    assert wn.causal_support(*cells) / cells.sum() == pytest.approx(information, abs=1e-7)
    with pytest.raises(wn.LimitError):
        wn.causal_support(10**30, 1, 1, 1)


@pytest.mark.parametrize("measure", MEASURES)
def test_shapes_and_labels(measure):
    assert measure(np.arange(1, 7).reshape(2, 3), 2, [1, 2, 3], 4)[1, 2] == measure(6, 2, 3, 4)
    assert measure(pd.Series({"x": 1, "y": 5}), 2, 3, 4)["y"] == measure(5, 2, 3, 4)
    assert measure([], [], [], []).shape == (0,)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(
    "bad", [-1, np.nan, np.inf, "many", None, [1, 2, 3], pd.Series([1, 2], [1, 0])]
)
def test_bad_cells(measure, bad):
    with pytest.raises(wn.WhynetError, match="ell"):
        measure(pd.Series([1, 2]), bad, 1, 1)


def test_bayes_needs_whole_counts():
    with pytest.raises(wn.WhynetError, match="whole"):
        wn.bayesian_strength(0.75, 0.25, 0.25, 0.75)
