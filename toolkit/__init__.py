"""Model how people explain choices and learn causes.

The public names are listed in ``__init__.pyi`` and load on first use, which keeps start-up short.
"""

import lazy_loader

from whynet.graphs import display

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _to_svg(graph: object) -> str:
    from whynet.viz import to_svg

    return to_svg(graph)


display.set_renderer(_to_svg)
