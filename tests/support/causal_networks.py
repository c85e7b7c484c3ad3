"""Seeded causal networks, and their distributions by brute force from the gates' definitions."""

import math
from itertools import product

import numpy as np

import whynet as wn


def random_causal_network(rng, nodes=7, most_parents=6):
    """Tables and both gates, with some probabilities of exactly 0 and 1."""
    net = wn.CausalNetwork()
    for index in range(nodes):
        name = f"n{index}" if index % 2 else index
        kind = rng.choice(["table", "noisy", "noisy", "linear"])
        pool = [x for x in net if kind == "table" or net.states(x) == (0, 1)]
        count = rng.integers(min(most_parents, len(pool), 3 if kind == "table" else 9) + 1)
        parents = [pool[i] for i in rng.permutation(len(pool))[:count]]
        if kind == "table":
            states = [(0, 1), (0, 1), ("low", 2, "high"), ("only",)][rng.integers(4)]
            shape = [len(net.states(x)) for x in parents]
            table = rng.dirichlet(np.ones(len(states)), shape)
            table = np.where(table < 0.1, 0, table)
            net.add_chance(name, states, parents, table / table.sum(-1, keepdims=True))
        elif kind == "noisy":
            strengths = rng.uniform(rng.choice([-1, 0]), 1, count).round(1)
            net.add_effect(name, dict(zip(parents, strengths, strict=True)), rng.choice([0, 0.3]))
        else:
            strengths = rng.uniform(-0.45, 0.45, count) / max(count, 1)
            net.add_effect(name, dict(zip(parents, strengths, strict=True)), 0.5, "linear")
    return net


def layered_bayes_net(rng, nodes, states=3, parents=3, reach=7):
    """Plain tables, each node drawing its parents from the few before it."""
    net = wn.CausalNetwork()
    for index in range(nodes):
        pool = np.arange(max(0, index - reach), index)
        own = [f"x{i}" for i in rng.permutation(pool)[:parents]]
        table = rng.dirichlet(np.ones(states), [states] * len(own))
        net.add_chance(f"x{index}", [f"s{i}" for i in range(states)], own, table)
    return net


def _probability(net, node, world):
    found = net.mechanism(node)
    if found.gate is None:
        where = [net.states(x).index(world[x]) for x in (*found.table.parents, node)]
        return found.table.values[tuple(where)]
    present = [edge["strength"] for x, edge in net.pred[node].items() if world[x]]
    if found.gate == "linear":
        effect = found.background + sum(present)
    else:
        spared = math.prod(1 + w for w in present if w < 0)
        effect = spared * (1 - math.prod(1 - w for w in [found.background, *present] if w > 0))
    return effect if world[node] else 1 - effect


def brute_force_joint(net, nodes, given=None, do=None):
    """P(nodes, given | do), by states."""
    do, fixed = do or {}, [*(given or {}).items(), *(do or {}).items()]
    joint = dict.fromkeys(product(*map(net.states, nodes)), 0.0)
    for states in product(*map(net.states, net)):
        world = dict(zip(net, states, strict=True))
        if all(world[x] == state for x, state in fixed):
            weight = math.prod(_probability(net, x, world) for x in net if x not in do)
            joint[tuple(world[x] for x in nodes)] += weight
    return joint
