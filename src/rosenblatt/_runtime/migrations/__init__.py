"""Old files, rewritten on loading. Nothing outside this folder knows an old format.

Each `formatN.py` turns a description of format N into one of format N + 1.
"""

from importlib import import_module
from typing import Any

import numpy as np

from ..._base.state import Tree
from ..tensors import unpack

VERSION = 4


def latest(version: int, packed: Any, tensors: dict[str, np.ndarray]) -> Tree:
    """Return a file's description with its arrays in place, as the latest format would have it."""
    if version == 1:
        from .format1 import unpack as unpack_format1

        description = unpack_format1(packed, tensors)
    else:
        description = unpack(packed, tensors)
    for old in range(version, VERSION):
        description = import_module(f"{__package__}.format{old}").upgrade(description)
    return description
