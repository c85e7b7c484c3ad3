"""Networks and spaces in files: whynet's JSON, BIFXML, GeNIe's XDSL, BIF and Hugin's NET."""

from .files import read_network, write_network

__all__ = ["read_network", "write_network"]
