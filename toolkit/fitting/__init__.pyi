from .agreement import NoiseCeiling as NoiseCeiling
from .comparing import Comparison as Comparison
from .comparing import compare as compare
from .fitted import Fit as Fit
from .fitting import fit as fit
from .model import Model as Model
from .recovered import Recovery as Recovery
from .recovering import recover as recover
