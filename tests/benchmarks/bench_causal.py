"""Building, querying and sampling causal networks."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from case import Race, benchmark

import whynet as wn
from support.causal_networks import layered_bayes_net

NODES = {"small": 8, "usual": 40, "large": 400}


def close(ours, theirs):
    return np.allclose(ours, theirs, atol=1e-6)


def in_pyagrum(net):
    import pyagrum

    with tempfile.TemporaryDirectory() as folder:
        wn.write_network(net, Path(folder, "net.bifxml"))
        return pyagrum.loadBN(str(Path(folder, "net.bifxml")))


def question(size, rng):
    net = layered_bayes_net(rng, NODES[size])
    return net, "x1", {f"x{i}": "s0" for i in range(NODES[size] - 1, 2, -5)}


def pgmpy_query(model, node, given):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from pgmpy.inference import VariableElimination

    engine = VariableElimination(model)
    return lambda: engine.query([node], given, show_progress=False).values


@benchmark("Build a causal network")
def building(size, rng):
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    source = layered_bayes_net(rng, NODES[size])
    nodes = [(x, source.states(x), source.parents(x), source.table(x).values) for x in source]

    def ours():
        net = wn.CausalNetwork()
        for node in nodes:
            net.add_chance(*node)
        return net

    def theirs():
        model = DiscreteBayesianNetwork()
        for name, states, parents, table in nodes:
            model.add_node(name)
            model.add_edges_from([(x, name) for x in parents])
            names = {x: list(states) for x in (name, *parents)}
            values = table.reshape(-1, 3).T
            model.add_cpds(TabularCPD(name, 3, values, parents, table.shape[:-1], names))
        model.check_model()
        return model

    work = f"{len(nodes)} nodes, checked"
    return Race(work, ours, "pgmpy", theirs, lambda a, b: a == wn.CausalNetwork.from_pgmpy(b))


@benchmark("Query a causal network, beside pgmpy")
def querying(size, rng):
    net, node, given = question(size, rng)
    theirs = pgmpy_query(net.to_pgmpy(), node, given)
    work = f"{len(net)} nodes, {len(given)} observed"
    return Race(work, lambda: net.query(node, given), "pgmpy", theirs, close)


@benchmark("Query a causal network, beside pyAgrum")
def querying_beside_pyagrum(size, rng):
    import pyagrum

    net, node, given = question(size, rng)
    model = in_pyagrum(net)

    def theirs():
        engine = pyagrum.VariableElimination(model)
        engine.setEvidence(given)
        return engine.posterior(node).toarray()

    work = f"{len(net)} nodes, {len(given)} observed"
    return Race(work, lambda: net.query(node, given), "pyAgrum", theirs, close)


@benchmark("Query an effect of many causes")
def many_causes(size, rng):
    count = {"small": 5, "usual": 18, "large": 200}[size]
    net = wn.CausalNetwork()
    for cause in range(count):
        net.add_cause(f"c{cause}", rng.uniform(0, 2 / count))
    net.add_effect("E", {cause: rng.uniform(-0.5, 1) for cause in net}, background=0.1)
    theirs = pgmpy_query(net.to_pgmpy(chained=count > 20), "c0", {"E": 1})
    peer = "pgmpy, given " + ("whynet's chain" if count > 20 else "the full table")
    return Race(f"{count} noisy causes", lambda: net.query("c0", {"E": 1}), peer, theirs, close)


@benchmark("Sample a causal network")
def sampling(size, rng):
    trials = {"small": 1000, "usual": 100_000, "large": 1_000_000}[size]
    net = layered_bayes_net(rng, 20)
    nodes = [(x, net.states(x), net.parents(x), net.table(x).values.cumsum(-1)) for x in net]

    def theirs():
        generator, codes = np.random.default_rng(0), {}
        for name, _, parents, bounds in nodes:
            rows = bounds[tuple(codes[x] for x in parents)][..., :-1]
            codes[name] = (generator.random((trials, 1)) >= rows).sum(axis=1)
        return pd.DataFrame({x: pd.Categorical.from_codes(codes[x], s) for x, s, *_ in nodes})

    work = f"{trials:,} trials of 20 nodes"
    return Race(work, lambda: net.sample(trials, seed=0), "NumPy", theirs, pd.DataFrame.equals)
