"""The algorithms. Each is one definition: its settings, its update rule, and what it can do.

Nothing here imports NumPy or Numba on loading, because `--help` needs these definitions.
"""

from .base import Algorithm
from .batch import BatchRule
from .dual import Dual, KernelDual
from .error_correction import ErrorCorrection
from .pocket import Pocket
from .primal import Averaged, Primal, Voted

# The first is the command line's default.
ALGORITHMS: dict[str, type[Algorithm]] = {
    kind.name: kind
    for kind in (
        Averaged,
        Primal,
        Dual,
        KernelDual,
        Pocket,
        Voted,
        ErrorCorrection,
        BatchRule,
    )
}
