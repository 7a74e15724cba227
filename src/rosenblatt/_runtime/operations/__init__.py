"""Operations: frozen data that turns one record's cells into features.

Each is defined here once, in plain Python. The column-wise paths in `_features` and the exports
are tested against these definitions.
"""

from importlib import import_module

from ..._base.options import COLUMN_TYPES
from .base import Operation

# Every operation by its name in model files, as "module.Class". Features come in this order.
OPERATIONS = {name: kind.operation for name, kind in COLUMN_TYPES.items()} | {
    "characters": "terms.Characters",
    "ramps": "ramps.Ramps",
    "levels": "levels.Levels",
    "crosses": "crosses.Crosses",
    "conjunctions": "conjunctions.Conjunctions",
    "indices": "indices.Indices",
    "hashed text": "hashed_text.HashedText",
}
RETIRED = "hashed text"  # a saved model may have it, and a new one never gets it


def operation_class(name: str) -> type[Operation]:
    """The class of the operation of this name. Its module is imported only now."""
    module, class_name = OPERATIONS[name].split(".")
    return getattr(import_module(f"{__package__}.{module}"), class_name)
