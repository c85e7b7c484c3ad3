import numpy as np
import pytest

import whynet as wn
from support import brute_force
from support.decision_networks import oil_wildcatter, pig_farm, random_network, situations, umbrella
from whynet.decisions import PowerMean


def lunch(*reasons):
    net = wn.DecisionNetwork()
    net.add_decision("Lunch", range(len(reasons[0])))
    net.add_utility("U")
    for reason in reasons:
        net.add_term("U", ["Lunch"], reason)
    return net


@pytest.mark.parametrize(
    ("rule", "reasons", "expected"),
    [
        ("proportional", [[1, 3]], [0.25, 0.75]),
        ("proportional", [[0, 0]], [0.5, 0.5]),
        ("proportional", [[1e-12, 3e-12]], [0.25, 0.75]),
        ("proportional", [[0.3, 0], [-0.1, 0], [-0.2, 0]], [0.5, 0.5]),
        ("raw", [[1, 3]], [0.25, 0.75]),
        ("maximizing", [[0.1, 0.3, 0], [0.2, 0, 0.29]], [0.5, 0.5, 0]),
        ("maximizing", [[1e-12, 2e-12]], [0, 1]),
        ("maximizing", [[1e12, 1e12 + 1]], [0, 1]),
        ("maximizing", [[-2, -1, -1]], [0, 0.5, 0.5]),
        ("softmax", [[0, np.log(3)]], [0.25, 0.75]),
        ("softmax", [[1e12, -1e12]], [1, 0]),
        (lambda u: u**2, [[1, 2]], [0.2, 0.8]),
    ],
)
def test_rules(rule, reasons, expected):
    values = wn.choice_probabilities(lunch(*reasons), "Lunch", rule=rule)
    assert values.tolist() == pytest.approx(expected)


def test_a_negative_utility_points_to_softmax():
    with pytest.raises(wn.WhynetError, match=r"'Lunch'.*softmax"):
        wn.choice_probabilities(lunch([-1e-12, 3e-12]), "Lunch")


def test_a_fair_bet_is_worth_exactly_nothing():
    net = wn.DecisionNetwork()
    net.add_chance("Die", [0, 1, 2], table=[0.1, 0.2, 0.7])
    net.add_decision("Bet", ["no", "yes"])
    net.add_utility("Money", ["Bet", "Die"], [[0, 0, 0], [-7, -7, 3]])
    for rule in ("proportional", "maximizing"):
        assert wn.choice_probabilities(net, "Bet", rule=rule).tolist() == [0.5, 0.5]


def test_expected_utilities_match_brute_force():
    rng = np.random.default_rng(0)
    for _ in range(80):
        net = random_network(rng, 4, 1)
        (decision,) = net.nodes_of("decision")
        for seen in situations(net, net.parents(decision)):
            expected = brute_force.option_utilities(net, decision, seen)
            if expected is None:
                with pytest.raises(wn.WhynetError, match="probability zero"):
                    wn.choice_probabilities(net, decision, seen, "softmax")
                with pytest.raises(wn.WhynetError, match="probability zero"):
                    wn.expected_utilities(net, decision, seen)
            else:
                assert wn.expected_utilities(net, decision, seen).tolist() == pytest.approx(
                    expected
                )


def test_the_agent_ignores_what_it_does_not_know_and_the_observer_does_not():
    net = umbrella()
    fair, grim = (
        wn.choice_probabilities(net, "Umbrella", {"Forecast": x}) for x in ("fair", "grim")
    )
    both = wn.choice_probabilities(net, "Umbrella", {"Forecast": "grim", "Weather": "dry"})
    assert both.tolist() == pytest.approx(grim.tolist())
    in_rain = wn.choice_probabilities(net, "Umbrella", {"Weather": "rain"})
    assert in_rain.tolist() == pytest.approx((0.25 * fair + 0.75 * grim).tolist())
    with pytest.raises(wn.WhynetError, match="knows 'Forecast'"):
        wn.expected_utilities(net, "Umbrella")


def test_later_decisions_are_assumed_best():
    net = oil_wildcatter()
    assert wn.expected_utilities(net, "Test").tolist() == pytest.approx([22.5, 20])
    off_plan = wn.expected_utilities(net, "Drill", {"Test": "no", "Result": "none"})
    assert off_plan.tolist() == pytest.approx([20, 0])
    drill = wn.choice_probabilities(net, "Drill", rule="maximizing")
    assert drill["yes"] == pytest.approx(0.24 + 0.35)
    with pytest.raises(wn.WhynetError, match="'Result' is not settled until 'Test'"):
        wn.choice_probabilities(net, "Test", {"Result": "open"})


@pytest.mark.parametrize("recall", [False, True])
def test_the_best_option_is_the_one_in_the_best_plan(recall):
    solution = wn.solve(pig_farm(4), recall=recall)
    net = solution.network
    for decision in solution.decisions:
        for seen in situations(net, net.parents(decision)):
            utilities = wn.expected_utilities(net, decision, seen)
            assert utilities.idxmax() == solution.choice(decision, seen)
    first = [wn.expected_utilities(net, "d1", {"t1": x}).max() for x in (0, 1)]
    assert np.dot([0.83, 0.17], first) == pytest.approx(solution.expected_utility)


def test_a_long_run_of_evidence_does_not_underflow():
    net = wn.DecisionNetwork()
    net.add_chance("Coin", ["heads", "tails"], table=[0.5, 0.5])
    for i in range(2001):
        net.add_chance(i, [0, 1], ["Coin"], [[0.75, 0.25], [0.25, 0.75]])
    net.add_decision("Guess", ["heads", "tails"], knows=range(2001))
    net.add_utility("Right", ["Coin", "Guess"], np.eye(2))
    for given in ({i: i % 2 for i in range(2001)}, {i: int(i > 1000) for i in range(2001)}):
        assert wn.expected_utilities(net, "Guess", given).tolist() == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("power", [-40, -1, 1e-9, 1, 3])
def test_power_mean(power):
    reasons = np.array([[0.5, 2, 0], [4, 3, 1]])
    with np.errstate(divide="ignore"):
        expected = np.mean(reasons**power, axis=0) ** (1 / power)
    values = wn.expected_utilities(lunch(*reasons), "Lunch", combine=PowerMean(power))
    assert values.tolist() == pytest.approx(expected, abs=1e-6)


def test_a_given_choice_is_evidence_of_what_the_agent_saw():
    net = wn.DecisionNetwork()
    net.add_chance("Rain", [0, 1], table=[0.7, 0.3])
    net.add_decision("Coat", [0, 1, "cape"], knows=["Rain"])
    net.add_decision("Boots", [0, 1], knows=["Rain", "Coat"])
    net.add_utility("Dry", ["Rain", "Coat", "Boots"], lambda r, c, b: (r == c) + (r == b))
    assert wn.choice_probabilities(net, "Boots", {"Coat": 1}, "maximizing").tolist() == [0, 1]
    never_chosen = wn.choice_probabilities(net, "Boots", {"Coat": "cape"}, "maximizing")
    assert never_chosen.tolist() == pytest.approx([0.7, 0.3])
    both, first, second = (
        wn.explain({"net": net}, chose, given, "softmax").evidence
        for chose, given in [
            ({"Coat": 1, "Boots": 0}, {}),
            ({"Coat": 1}, {}),
            ({"Boots": 0}, {"Coat": 1}),
        ]
    )
    assert both == pytest.approx(first * second)


def test_the_agent_does_not_foresee_its_own_false_belief():
    net = wn.DecisionNetwork()
    net.add_chance("Weather", ["dry", "rain"], table=[0.5, 0.5])
    net.add_decision("Go", ["stay", "go"])
    net.add_decision("Umbrella", ["leave", "take"], ["Go"], believes={"Weather": "dry"})
    net.add_utility("U", ["Go", "Weather", "Umbrella"], [np.full((2, 2), 6), 10 * np.eye(2)])
    assert wn.expected_utilities(net, "Go").tolist() == pytest.approx([6, 10])
    assert (wn.solve(net).choice("Go"), wn.solve(net).expected_utility) == ("go", 5)
