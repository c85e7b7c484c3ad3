"""The range that a model declares for each parameter that can be fitted."""

import math
from dataclasses import dataclass
from numbers import Real

from whynet.graphs.errors import WhynetError


@dataclass(frozen=True)
class Parameter:
    """The range within which a parameter is fitted; with `log`, on a logarithmic scale.

    >>> wn.Parameter(0.01, 100, log=True)
    Parameter(low=0.01, high=100, log=True)
    """

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        ends = (self.low, self.high)
        if not all(isinstance(x, Real) and math.isfinite(x) for x in ends) or self.low >= self.high:
            raise WhynetError(f"A parameter's range needs finite ends with low < high, not {ends}.")
        if self.log and self.low <= 0:
            raise WhynetError(f"A logarithmic range must start above 0, not at {self.low}.")
