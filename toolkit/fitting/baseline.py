"""The rival that knows nothing, which a model must beat to have explained anything."""

import numpy as np

from .learners import Constant
from .likelihoods import CHOICES, RATINGS, SLOPE
from .objective import Objective
from .responses import Responses
from .scales import scale_for

BASELINES = {"ratings": "their mean", "predictions": "the share of yes", "choices": "chance"}


def baseline_for(responses: Responses) -> Objective:
    """Return the model that expects each group's mean response or, of choices, a blind guess."""
    likelihood = responses.likelihood
    scale = scale_for(likelihood.name, None)
    return Objective(
        Constant(np.zeros(len(responses.table)) if likelihood is RATINGS else responses.chance),
        scale,
        likelihood,
        {name: span for name, span in scale.parameters.items() if name != SLOPE},
        {} if likelihood is CHOICES else {SLOPE: 0},
        responses.observed,
        responses.chance,
        responses.bounds,
    )
