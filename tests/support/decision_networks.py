"""Decision networks for tests and benchmarks, and their pyAgrum twins."""

from itertools import product

import numpy as np

import whynet as wn


def umbrella():
    net = wn.DecisionNetwork()
    net.add_chance("Weather", ["dry", "rain"], table=[0.7, 0.3])
    net.add_chance(
        "Forecast", ["fair", "grim"], ["Weather"], {"dry": [0.8, 0.2], "rain": [0.25, 0.75]}
    )
    net.add_decision("Umbrella", ["leave", "take"], knows=["Forecast"])
    net.add_utility("Comfort", ["Weather", "Umbrella"], [[100, 20], [0, 70]])
    return net


def oil_wildcatter():
    """Raiffa's (1968) problem. No test, no result: some situations never arise."""
    soundings = {
        "dry": [0.1, 0.3, 0.6, 0],
        "wet": [0.3, 0.4, 0.3, 0],
        "soaking": [0.5, 0.4, 0.1, 0],
    }
    net = wn.DecisionNetwork()
    net.add_chance("Oil", list(soundings), table=[0.5, 0.3, 0.2])
    net.add_decision("Test", ["yes", "no"])
    net.add_chance(
        "Result",
        ["closed", "open", "diffuse", "none"],
        ["Test", "Oil"],
        lambda test, oil: soundings[oil] if test == "yes" else "none",
    )
    net.add_decision("Drill", ["yes", "no"], knows=["Test", "Result"])
    net.add_utility("Cost", ["Test"], [-10, 0])
    net.add_utility("Profit", ["Drill", "Oil"], [[-70, 50, 200], [0, 0, 0]])
    return net


def pig_farm(months, rng=None):
    """Lauritzen & Nilsson's (2001) farm, or with `rng` the same graph with random tables."""

    def chances(usual):
        return usual if rng is None else rng.dirichlet([0.6, 0.6], np.shape(usual)[:-1])

    net = wn.DecisionNetwork()
    net.add_chance("h1", [0, 1], table=chances([0.9, 0.1]))
    for month in range(1, months):
        health, test, treat = f"h{month}", f"t{month}", f"d{month}"
        net.add_chance(test, [0, 1], [health], chances([[0.9, 0.1], [0.2, 0.8]]))
        net.add_decision(treat, [0, 1], knows=[test])
        course = [[[0.9, 0.1], [0.8, 0.2]], [[0.5, 0.5], [0.1, 0.9]]]
        net.add_chance(f"h{month + 1}", [0, 1], [health, treat], chances(course))
        net.add_utility(f"c{month}", [treat], [-100 if rng is None else -rng.uniform(0, 60), 0])
    net.add_utility("price", [f"h{months}"], [1000, 300])
    return net


def random_network(rng, chances=4, decisions=2, states=(1, 2, 2, 2, 3), parents=2, low=-10):
    """Nodes in random order with random parents; a fifth of the probabilities are exactly zero."""
    net = wn.DecisionNetwork()

    def pick(most):
        names = [name for name in net if net.kind(name) != "utility"]
        count = rng.integers(min(most, len(names)) + 1)
        return [names[i] for i in rng.choice(len(names), count, replace=False)]

    def shape(names):
        return [len(net.states(name)) for name in names]

    for position, kind in enumerate(rng.permutation(["C"] * chances + ["D"] * decisions)):
        name, own = f"{kind}{position}", [f"s{i}" for i in range(rng.choice(states))]
        above = pick(parents)
        if kind == "D":
            net.add_decision(name, own, knows=above)
            continue
        table = rng.random([*shape(above), len(own)])
        table[(table < 0.2) & (table < table.max(axis=-1, keepdims=True))] = 0
        net.add_chance(name, own, above, table / table.sum(axis=-1, keepdims=True))
    for utility in ("U0", "U1"):
        net.add_utility(utility)
        for _ in range(rng.integers(1, 3)):
            above = list(dict.fromkeys([*pick(2), *pick(2)])) or [name]
            net.add_term(utility, above, rng.uniform(low, 10, shape(above)))
    return net


def to_pyagrum(net):
    """Built through pyAgrum's own interface, with one utility node for each term."""
    import pyagrum as gum

    diagram = gum.InfluenceDiagram()
    tables = {}
    for name in net.check():
        if net.kind(name) == "utility":
            for position, term in enumerate(net.terms(name)):
                diagram.addUtilityNode(gum.LabelizedVariable(f"{name}_{position}", "", 1))
                tables[f"{name}_{position}"] = term, diagram.utility
            continue
        variable = gum.LabelizedVariable(name, "", len(net.states(name)))
        if net.kind(name) == "chance":
            diagram.addChanceNode(variable)
            tables[name] = net.table(name), diagram.cpt
        else:
            diagram.addDecisionNode(variable)
            for parent in net.parents(name):
                diagram.addArc(parent, name)
    for name, (table, tensor_of) in tables.items():
        for parent in reversed(table.parents):  # in pyAgrum the first variable runs fastest
            diagram.addArc(parent, name)
        tensor_of(name).fillWith(table.values.ravel().tolist())
    return diagram


def pyagrum_value(diagram):
    import pyagrum.influence_diagram as gum_diagrams

    inference = gum_diagrams.ShaferShenoyLIMIDInference(diagram)
    inference.makeInference()
    return inference.MEU()["mean"]


def situations(net, names):
    return [dict(zip(names, x, strict=True)) for x in product(*map(net.states, names))]
