"""Every example in a docstring runs, and gives what it shows."""

import doctest
import importlib
import pkgutil

import pytest

import whynet as wn

MODULES = [module.name for module in pkgutil.walk_packages(wn.__path__, "whynet.")]


def examples_in(name):
    found = doctest.DocTestFinder().find(importlib.import_module(name), extraglobs={"wn": wn})
    return [example for example in found if example.examples]


@pytest.mark.parametrize("name", [name for name in MODULES if examples_in(name)])
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert sum(runner.run(example).failed for example in examples_in(name)) == 0
