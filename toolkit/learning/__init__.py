"""Learn causes from trials: the learners of Danks, Griffiths and Tenenbaum (2003), and more."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
