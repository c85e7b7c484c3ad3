"""What the files in tests/graphs/formats/version_1 hold."""

import whynet as wn


def decision_network():
    net = wn.DecisionNetwork(name="Picnic")
    net.add_chance("Weather", ["dry", "rain"], table=[0.7, 0.3])
    net.add_chance(1, [1, "1"], ["Weather"], [[0.8, 0.2], [0.25, 0.75]])
    net.add_chance("Wind", [False, True], table=[1 / 3, 2 / 3])
    net.add_decision('"Müller" <b>', ["$5", "$10"], knows=[1], believes={"Wind": False})
    net.add_utility("Joy", ["Weather", '"Müller" <b>'], [[100, 20], [0, 70]], size=5)
    net.add_term("Joy", [], 1e-12)
    net.nodes["Joy"].update(label="Joy\nand cost", pos=(1.5, -2.0))
    return net


def causal_network():
    net = wn.CausalNetwork()
    net.add_cause("C", 0.25)
    net.add_cause(2)
    net.add_effect("E", {2: -0.5, "C": 0.8}, background=0.1)
    net.add_effect("F", {"E": 0.5}, background=0.25, gate="linear")
    net.nodes["C"]["pos"] = (0.0, 1.0)
    return net


def explanation_space():
    base = wn.DecisionNetwork()
    base.add_chance("Sun", [0, 1], table=[0.5, 0.5])
    base.add_decision("Route", ["road", "park"])
    base.add_utility("Utility")
    space = wn.ExplanationSpace(base, given={"Sun": 1})
    space.add_reason("In a hurry", ["Route"], [9, 1])
    space.add_reasons("sun", ["Sun", "Route"], {"likes": [[1, 1], [2, 8]], 3: [[1, 1], [8, 2]]})
    space.add_knowledge("Sun", beliefs=[0])
    return space


SAVED = {x.__name__: x for x in (decision_network, causal_network, explanation_space)}
