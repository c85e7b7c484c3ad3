"""Plain Bayes nets in BIF and Hugin's NET, parsed by pgmpy."""

import re
from typing import Any

from ..causal_network import CausalNetwork
from ..decision_network import DecisionNetwork
from ..errors import LimitError, WhynetError, listing
from ..text import encoding_of
from .assembly import Declaration, network_of

MAX_BAYES_NET_BYTES = 2**25

_QUOTE_OR_COMMENT = {
    "BIF": re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL),
    "NET": re.compile(r'("[^"\n]*")|(?:%|//)[^\n]*'),
}
_QUOTE = re.compile(r'"[^"\n]*"')
_NOT_PLAIN = re.compile(r"^[ \t]*(decision|utility|continuous|function|class|instance)\s+\w", re.M)


def read_bif(data: bytes) -> DecisionNetwork | CausalNetwork:
    """Read a .bif file."""
    # pgmpy ends a block at the first brace that ends a line.
    text = re.sub(r"\}\s*;", "};", _text(data, "BIF"))
    text = re.sub(r"\}(?!;)", "}\n", text)
    if re.search(r"[{;]\s*default\s", text):
        raise WhynetError("default rows are not supported. List each row of the table.")
    return _network("BIF", text, "variable")


def read_net(data: bytes) -> DecisionNetwork | CausalNetwork:
    """Read a .net file."""
    text = _text(data, "NET")
    if found := _NOT_PLAIN.search(text):
        raise WhynetError(
            f"{found[1]!r} is not supported in a NET file, which must be a plain Bayes net. "
            "Save an influence diagram as .xdsl or .bifxml."
        )
    return _network("NET", text, "node")


def _text(data: bytes, kind: str) -> str:
    if len(data) > MAX_BAYES_NET_BYTES:
        raise LimitError(f"{kind} files are limited to {MAX_BAYES_NET_BYTES:,} bytes. Use BIFXML.")
    lines = data.decode(encoding_of(data), "replace").splitlines()
    text = _QUOTE_OR_COMMENT[kind].sub(r"\1", "\n".join(lines)) + "\n"
    bare = _QUOTE.sub("", text)
    if bare.count("{") != bare.count("}") or not bare.rstrip().endswith("}"):
        raise WhynetError(f"The file is truncated or is not {kind}: its braces do not close.")
    return text


def _network(kind: str, text: str, keyword: str) -> DecisionNetwork | CausalNetwork:
    from pgmpy import readwrite

    try:
        reader: Any = getattr(readwrite, f"{kind}Reader")(string=text)
        # Not get_model(), which would copy each table before anything has checked its size.
        nodes = [
            Declaration(
                name,
                "chance",
                list(reader.variable_states[name]),
                list(reader.variable_parents.get(name, [])),
                reader.variable_cpds[name].T if name in reader.variable_cpds else None,
            )
            for name in reader.variable_names
        ]
    except Exception as error:  # pgmpy's parsers fail with errors of every type
        raise WhynetError(
            f"pgmpy cannot read this as {kind} ({type(error).__name__}: {error!s:.200}). Check "
            "the file, or save it as .bifxml or .xdsl."
        ) from None
    # pgmpy passes over what it cannot match, or takes a part of a name for the whole.
    declared = re.findall(rf"\b{keyword}\s+\"?([^\s{{}}\"]+)\"?\s*\{{", text)
    if lost := sorted({*declared, *reader.variable_parents} - set(reader.variable_names)):
        raise WhynetError(
            f"pgmpy cannot read the definition of {listing(lost)}. Check it, or save the network "
            "as .bifxml or .xdsl."
        )
    return network_of(nodes)
