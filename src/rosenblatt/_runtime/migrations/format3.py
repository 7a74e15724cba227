"""From format 3 to format 4, which records how far a model's mean lags."""

from ..._base.state import State, Tree


def upgrade(description: Tree) -> Tree:
    weights = State(description).child("model").child("weights").tree
    weights |= {"lag": 0, "multi_label": bool(weights.get("multi_label"))}
    return description
