"""From format 2 to format 3, which records the version of the tokeniser."""

from ..._base.state import State, Tree


def upgrade(description: Tree) -> Tree:
    old = State(description)
    for operation in old.child("encoding").children("encoders") if old.has("encoding") else ():
        if operation.get("name", str) in ("text", "characters"):
            operation.tree["tokenizer"] = 1
    return description
