"""Explaining choices: which decision network best accounts for what an agent did."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
