"""Every example in a docstring runs, and gives what it shows."""

import doctest
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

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


def public_names():
    top = {name: getattr(wn, name) for name in wn.__all__}
    packages = [value for value in top.values() if inspect.ismodule(value)]
    names = {f"whynet.{name}": value for name, value in top.items() if not inspect.ismodule(value)}
    for package in packages:
        others = set(package.__all__) - set(top)
        names |= {f"{package.__name__}.{name}": getattr(package, name) for name in others}
    return names


def test_every_public_name_has_an_example_and_is_in_the_manual():
    page = (Path(__file__).parents[1] / "docs/reference/api.md").read_text(encoding="utf-8")
    names = public_names()
    assert [name for name, value in names.items() if ">>>" not in value.__doc__] == []
    assert [name for name in names if not re.search(rf":: {name}\b", page)] == []
