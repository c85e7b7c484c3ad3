"""Drawing a decision network, from the graph to the finished file's bytes."""

import io
import tempfile
from pathlib import Path

import networkx as nx
import pygraphviz
from case import Race, benchmark
from commands import whynet
from matplotlib.figure import Figure

import whynet as wn
from support.diagrams import random_decision_network, svg_texts
from whynet.viz import to_svg

NODES = {"small": 5, "usual": 30, "large": 300}
SHAPES = {"chance": ("ellipse", "o"), "decision": ("box", "s"), "utility": ("diamond", "D")}


def same_names(net):
    """Layouts differ, so the check is that both pictures name every node."""
    return lambda *pictures: all(set(net) <= set(names) for names in pictures)


@benchmark("Draw in a subplot")
def in_a_subplot(size, rng):
    net = random_decision_network(NODES[size], rng)

    bare = nx.DiGraph(nx.to_dict_of_lists(net))

    def saved(draw):
        ax = Figure((8, 8)).add_subplot()
        draw(ax)
        ax.figure.savefig(io.BytesIO(), format="pdf")
        return [text.get_text() for text in ax.texts]

    def with_networkx(ax):
        places = nx.nx_agraph.graphviz_layout(bare, "dot")
        for kind, (_, marker) in SHAPES.items():
            nx.draw_networkx_nodes(net, places, net.nodes_of(kind), node_shape=marker, ax=ax)
        nx.draw_networkx_edges(net, places, ax=ax)
        nx.draw_networkx_labels(net, places, ax=ax)
        ax.set_axis_off()

    return Race(
        f"{len(net)} nodes, to PDF",
        lambda: saved(lambda ax: wn.draw(net, ax, wrap=None)),
        "networkx on Graphviz's positions (shapes not sized, edges not routed)",
        lambda: saved(with_networkx),
        same_names(net),
    )


@benchmark("Draw as SVG")
def as_svg(size, rng):
    net = random_decision_network(NODES[size], rng)

    def with_graphviz():
        graph = pygraphviz.AGraph(directed=True)
        for node in net:
            graph.add_node(node, shape=SHAPES[net.kind(node)][0])
        graph.add_edges_from(net.edges)
        return graph.draw(format="svg", prog="dot")

    return Race(
        f"{len(net)} nodes",
        lambda: to_svg(net, wrap=None),
        "Graphviz, in process",
        with_graphviz,
        lambda *pictures: same_names(net)(*map(svg_texts, pictures)),
    )


@benchmark("Command: whynet draw", sizes=["usual"])
def draw_command(size, rng):
    folder = Path(tempfile.mkdtemp())
    wn.write_network(random_decision_network(NODES[size], rng), folder / "net.json")
    arguments = "draw", folder / "net.json", "-o", folder / "net.pdf"
    return Race(f"{NODES[size]} nodes, to PDF", lambda: whynet(*arguments))
