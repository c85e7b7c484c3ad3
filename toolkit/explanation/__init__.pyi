from .description_length import complexity as complexity
from .description_length import complexity_by_node as complexity_by_node
from .description_length import simplicity as simplicity
from .explaining import explain as explain
from .priors import ReasonCountPrior as ReasonCountPrior
from .result import Explanations as Explanations
from .sums import NoPosteriorError as NoPosteriorError
