"""How much each column and each feature varied in the training rows, under a model's weights."""

from typing import NamedTuple

import numpy as np


class Effects(NamedTuple):
    """Statistics of the training rows, which show how much each column and feature matters."""

    columns: np.ndarray  # by column: the standard deviation of what it adds to a score
    means: np.ndarray  # by feature
    spreads: np.ndarray  # by feature: its standard deviation
