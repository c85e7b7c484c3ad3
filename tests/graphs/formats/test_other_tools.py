import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import whynet as wn
from support.causal_networks import layered_bayes_net
from support.saved_networks import causal_network, decision_network, explanation_space
from support.shared import shared
from whynet.graphs.formats import files

XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="shop"><nodes>
<cpt id="Demand"><state id="low"/><state id="high"/><probabilities>0.6 0.4</probabilities></cpt>
<deterministic id="Queue"><state id="long"/><state id="short"/><parents>Demand</parents>
  <resultingstates>short long</resultingstates></deterministic>
<decision id="Hire"><state id="no"/><state id="yes"/><parents>Queue</parents></decision>
<decision id="Order"><state id="few"/><state id="many"/></decision>
<utility id="Sales"><parents>Demand Order</parents><utilities>5 1 2 20</utilities></utility>
<utility id="Wage"><parents>Hire</parents><utilities>1 4</utilities></utility>
<mau id="Net"><parents>Sales Wage</parents><weights>2 -3</weights></mau>
<mau id="Total"><parents>Net</parents><weights>0.5</weights></mau>
</nodes><extensions><genie><submodel id="s">
<node id="Queue"><name>Qualità</name><position>10 20 30 60</position></node>
</submodel></genie></extensions></smile>"""

BIFXML = """<?xml version="1.0"?>
<!DOCTYPE BIF [<!ELEMENT BIF (NETWORK)*>]>
<BIF VERSION="0.3"><NETWORK>
<VARIABLE TYPE="nature"><NAME>wet</NAME><OUTCOME>no</OUTCOME><OUTCOME>a bit</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>rain</NAME><OUTCOME>no</OUTCOME><OUTCOME>yes</OUTCOME></VARIABLE>
<DEFINITION><FOR>wet</FOR><GIVEN>rain</GIVEN><TABLE>0.9 0.1 0.3 0.7</TABLE></DEFINITION>
<DEFINITION><FOR>rain</FOR><TABLE>0.8 0.2</TABLE></DEFINITION>
</NETWORK></BIF>"""

BIF = """network "garden" { } // a variable { in a comment
variable rain { type discrete [ 2 ] { no, yes }; }
variable "wet" { type discrete [ 2 ] { "no", "a bit" }; }
probability ( rain ) { table 0.8, 0.2; }
probability ( wet | rain ) {
  (yes) 0.3, 0.7;
  (no) 0.9, 0.1;
}"""

NET = """net { }
node rain { label = "the node above"; states = ("no" "yes"); }
node wet { states = ("no" "a bit"); }
potential (rain) { data = (0.8 0.2); }
potential (wet | rain) { data = ((0.9 0.1) % rain=no
  (0.3 0.7)); }"""

TEXTS = {".xdsl": XDSL, ".xml": BIFXML, ".bif": BIF, ".net": NET}


def read(folder, suffix, text):
    path = folder / f"net{suffix}"
    path.write_bytes(text.encode("latin-1"))
    return wn.read_network(path)


def pyagrum_value(path):
    pyagrum = pytest.importorskip("pyagrum")
    engine = pyagrum.ShaferShenoyLIMIDInference(pyagrum.loadID(str(path)))
    engine.makeInference()
    return engine.MEU()["mean"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("agrum_OilWildcatter.xml", 22.5),
        ("agrum_ClemenFigure04.12.xml", 4.6348),
        ("agrum_Pinball.xml", 276.25),
        ("agrum_Pinball.xdsl", 276.25),
        ("agrum_decAsia.xml", 47.55222),
        ("bnf_umbrella.xdsl", 77),
        ("simo_problema_1.xdsl", 23225),
        ("pig_farm.bifxml", 726.8121),
        ("pig_farm_local_optimum.bifxml", 501.28421),
    ],
)
def test_real_files_give_their_values_here_and_in_pyagrum(name, value, tmp_path):
    net = wn.read_network(shared(f"samples/networks/{name}"))
    assert wn.solve(net).expected_utility == pytest.approx(value)
    net = net.with_recall()
    wn.write_network(net, tmp_path / "out.bifxml")
    assert wn.read_network(tmp_path / "out.bifxml") == net
    assert pyagrum_value(tmp_path / "out.bifxml") == pytest.approx(wn.solve(net).expected_utility)


def test_genie_weights_deterministic_nodes_recall_and_positions(tmp_path):
    net = read(tmp_path, ".xdsl", XDSL)
    assert wn.solve(net).expected_utility == pytest.approx(0.6 * 5 + 0.4 * 20 - 1.5)
    assert net.table("Queue").values.tolist() == [[0, 1], [1, 0]]
    assert (net.nodes["Queue"]["label"], net.nodes["Queue"]["pos"]) == ("Qualità", (20, -40))


def test_pyagrum_opens_terms_constants_and_awkward_names(tmp_path):
    net = decision_network().relabeled({1: "Joy_2"})
    net.remove_edge("Wind", '"Müller" <b>')
    net.remove_nodes_from(["Joy_2"])
    net.add_term("Joy", [], 3)
    net.add_utility("Joy_2")
    wn.write_network(net, tmp_path / "out.bifxml")
    assert pyagrum_value(tmp_path / "out.bifxml") == pytest.approx(73)
    assert wn.read_network(tmp_path / "out.bifxml").nodes["Joy"]["pos"] == (1.5, -2)


def test_gates_are_written_as_tables(tmp_path):
    wn.write_network(causal_network(), tmp_path / "out.xml")
    found = wn.read_network(tmp_path / "out.xml").query("F", {"2": "1"})
    assert np.allclose(found, causal_network().query("F", {2: 1}))


@pytest.mark.parametrize("suffix", [".xml", ".bif", ".net"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_plain_bayes_nets_give_causal_networks(suffix, newline, tmp_path):
    net = read(tmp_path, suffix, TEXTS[suffix].replace("\n", newline))
    assert net.query("rain", {"wet": "a bit"})["yes"] == pytest.approx(0.14 / 0.22)


@pytest.mark.parametrize("suffix", [".bif", ".net", ".bifxml", ".xdsl"])
def test_bayes_nets_saved_by_pyagrum(suffix, tmp_path):
    pyagrum = pytest.importorskip("pyagrum")
    net, path = layered_bayes_net(np.random.default_rng(0), 5), tmp_path / f"theirs{suffix}"
    wn.write_network(net, tmp_path / "ours.bifxml")
    pyagrum.saveBN(pyagrum.loadBN(str(tmp_path / "ours.bifxml")), str(path))
    if suffix == ".xdsl":
        with pytest.raises(wn.WhynetError, match="pyAgrum wrote this"):
            wn.read_network(path)
    else:
        assert np.allclose(wn.read_network(path).query(list(net)), net.query(list(net)), atol=1e-5)


@pytest.mark.parametrize(
    ("suffix", "old", "new", "words"),
    [
        (".xml", "<!ELEMENT BIF (NETWORK)*>", '<!ENTITY big "x">', "XML entity 'big'"),
        (".xml", "<!ELEMENT BIF (NETWORK)*>", '<!ENTITY f SYSTEM "other.txt">', "XML entity 'f'"),
        (".xml", "</NETWORK></BIF>", "", "truncated"),
        (".xml", "0.3 0.7", "0.3", "'wet'.* 3 entries.* 4"),
        (".xml", "0.8 0.2", "0,8 0,2", "'rain'.*decimal points"),
        (".xml", "<TABLE>0.8 0.2</TABLE>", "", "'rain' has no table"),
        (".xml", "<FOR>rain</FOR>", "<FOR>wet</FOR>", "given twice"),
        (".xml", "<FOR>rain</FOR>", "<FOR>rain</FOR><GIVEN>wet</GIVEN>", "cycle"),
        (".xml", "<FOR>rain</FOR>", "<FOR>rain</FOR><DEFAULT/>", "<default>"),
        (".xml", '"nature"', '"gaussian"', "'gaussian'"),
        (".xml", "<NETWORK>", "<NETWORK>" + "<a>" * 200 + "</a>" * 200, "100 deep"),
        (".xdsl", "deterministic", "noisymax", "'Queue' is a <noisymax>"),
        (".xdsl", "<weights>0.5</weights>", "<expression>Net^2</expression>", "<expression>"),
        (".xdsl", "2 -3", "2", "one weight for each"),
        (".xdsl", "short long<", "short medium<", "no state 'medium'"),
        (".xdsl", "</nodes>", "</nodes><dynamic/>", "<dynamic>"),
        (".xdsl", "<parents>Queue", "<parents>Net", "'Net'"),
        (".bif", "0.1;\n}", "0.1;", "truncated"),
        (".bif", "(no) 0.9, 0.1;", "", "sum to 0"),
        (".bif", "(no)", "default", "default rows"),
        (".net", "node rain", "decision rain", "'decision' is not supported"),
        (".net", "node wet", "node nèt", "pgmpy cannot read"),
    ],
    ids=lambda x: x[:20],
)
def test_faults_are_named(suffix, old, new, words, tmp_path):
    assert old in TEXTS[suffix]
    with pytest.raises(wn.WhynetError, match=words):
        read(tmp_path, suffix, TEXTS[suffix].replace(old, new))


def test_paths_sizes_and_what_a_format_cannot_hold(tmp_path, monkeypatch):
    believer = wn.DecisionNetwork()
    believer.add_decision("A", ["x"])
    believer.add_decision("B", ["y"], believes={"A": "x"})
    for mistake, words in [
        (lambda: wn.read_network(tmp_path / "absent.xml"), "Cannot read"),
        (lambda: wn.read_network(tmp_path), "not a file"),
        (lambda: read(tmp_path, ".uai", ""), "Unknown suffix '.uai'"),
        (lambda: wn.write_network(believer, tmp_path / "a.xdsl"), "Unknown suffix"),
        (lambda: wn.write_network(tmp_path / "a.json", believer), "then the path"),
        (lambda: wn.write_network(believer, tmp_path / "a.xml"), "beliefs at 'B'"),
        (lambda: wn.write_network(decision_network(), tmp_path / "a.xml"), "as text, repeat '1'"),
        (lambda: wn.write_network(explanation_space(), tmp_path / "a.xml"), "a space"),
    ]:
        with pytest.raises(wn.WhynetError, match=words):
            mistake()
    monkeypatch.setattr(files, "MAX_NETWORK_BYTES", 100)
    with pytest.raises(wn.LimitError, match="limit of 100"):
        read(tmp_path, ".xml", BIFXML)


def test_an_influence_diagram_is_read_without_the_slow_imports(tmp_path):
    read(tmp_path, ".xdsl", XDSL)
    code = "import sys, whynet; whynet.read_network(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, tmp_path / "net.xdsl"], capture_output=True, check=True
    )
    assert not {b"pandas", b"pgmpy"} & set(done.stdout.split())


PIECES = ["", " ", "0", "-1", "nan", "1e999", "rain", "Net", "Wage", '"', "{", "}", "<a/>", "\n"]


DAMAGE = st.tuples(st.integers(0, 999), st.integers(0, 12), st.sampled_from(PIECES))


def assert_refused_or_sound(folder, suffix, place, length, piece):
    text = TEXTS[suffix]
    start = place % len(text)
    try:
        net = read(folder, suffix, text[:start] + piece + text[start + length :])
    except wn.WhynetError:
        return
    wn.write_network(net, folder / "again.json")
    assert wn.read_network(folder / "again.json") == net


@settings(max_examples=300)
@given(st.sampled_from([".xml", ".xdsl", ".net"]), DAMAGE)
def test_a_damaged_file_is_refused_or_sound(tmp_path_factory, suffix, damage):
    assert_refused_or_sound(tmp_path_factory.getbasetemp(), suffix, *damage)


@settings(max_examples=5)  # pgmpy is slow to set up this parser
@given(DAMAGE)
def test_a_damaged_bif_file_is_refused_or_sound(tmp_path_factory, damage):
    assert_refused_or_sound(tmp_path_factory.getbasetemp(), ".bif", *damage)
