"""Fit models to people's ratings, predictions and choices; compare them; check recovery."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
