"""From format 3 to format 4, which records how far a model's mean lags, and its required keys."""

from ..._base.state import State, Tree


def upgrade(description: Tree) -> Tree:
    state = State(description)
    weights = state.child("model").child("weights").tree
    weights |= {"lag": 0, "multi_label": bool(weights.get("multi_label"))}
    if state.has("encoding"):
        encoding = state.child("encoding")
        record = state.child("model").child("record")
        has_learnt_online = record.get("stop_reason", str) == "partial_fit"
        schema = encoding.child("schema")
        schema.tree["may_lack"] = None if has_learnt_online else schema.strings("features")
        _name_positive(encoding)
    return description


def _name_positive(encoding: State) -> None:
    """A threshold that was a number was for the second class, unless another was named."""
    options, labels = encoding.child("options").tree, encoding.strings("labels")
    is_number = isinstance(options.get("threshold"), int | float)
    is_first_rarer = len(labels) == 2 and encoding.optional("positive", str) == labels[0]
    if is_number and is_first_rarer and options.get("positive") is None:
        options["positive"] = labels[1]
