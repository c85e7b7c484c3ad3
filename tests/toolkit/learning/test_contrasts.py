from collections import defaultdict
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import whynet as wn
from support.learning import random_trials


def agreed_contrast(present, effect, cause, power):
    outcomes = defaultdict(lambda: ([], []))
    for shown, seen in zip(present.tolist(), effect.tolist(), strict=True):
        outcomes[(*shown[:cause], *shown[cause + 1 :])][shown[cause]].append(seen)
    values = set()
    for groups in filter(all, outcomes.values()):
        base, rate = (Fraction(sum(group), len(group)) for group in groups)
        if not power:
            values.add(rate - base)
        elif not rate == base in (0, 1):
            values.add((rate - base) / (1 - base if rate > base else base))
    return float(values.pop()) if len(values) == 1 else np.nan


@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans())
def test_against_exact_fractions(seed, causes, power):
    trials = random_trials(np.random.default_rng(seed), causes, 16, participants=2)
    strengths, predictions = [], []
    for present, effect in trials.sequences:
        for t in range(16):
            so_far = (present[: t + 1], effect[: t + 1])
            strengths += [agreed_contrast(*so_far, cause, power) for cause in range(causes)]
            alike = effect[:t][(present[:t] == present[t]).all(axis=1)]
            predictions += [alike.mean() if len(alike) else np.nan] * causes
    learned = wn.learn(wn.CausalPower() if power else wn.DeltaP(), trials)
    np.testing.assert_array_equal(learned.strength, strengths)
    np.testing.assert_array_equal(learned.prediction, predictions)


def test_a_noisy_gate_has_one_power_but_two_contrasts():
    design = "4-, 2A+, 2A-, 2B+, 2B-, 3AB+, 1AB-"
    assert wn.learn("causal_power", design).strength.tail(2).tolist() == [0.5, 0.5]
    assert wn.learn("delta_p", design).strength.tail(2).isna().all()
    separate = wn.learning.separate_contrasts(wn.Design(design).trials(2))
    own = separate.query("participant == 2 and cause == 'A'")
    assert dict(zip(own.context, own.delta_p, strict=True)) == {(): 0.5, ("B",): 0.25}


@pytest.mark.parametrize("name", ["delta_p", "causal_power"])
def test_a_cause_that_is_always_present_has_no_contrast(name):
    assert wn.learn(name, "5A+, 5A-").strength.isna().all()
    curve = wn.learning_curve(name, "5A+, 5A-")
    assert curve.strength.isna().all()
    assert (curve.runs == 0).all()
