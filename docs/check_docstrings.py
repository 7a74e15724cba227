"""Fail if a public name's docstring lacks a parameter, its result, an attribute or an example."""

import dataclasses
import importlib
import inspect
import re
import sys
from pathlib import Path

MODULES = ["rosenblatt", "rosenblatt.datasets", "rosenblatt.plot", "rosenblatt.distributed"]
REFERENCE = Path(__file__).with_name("api.rst").read_text("utf-8")


def sections(thing):
    """The text under each heading of a NumPy-style docstring."""
    parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(thing) or "", flags=re.M)
    return dict(zip(parts[1::2], parts[2::2], strict=True))


def listed(text):
    """The names that a section describes, from lines such as `a, b : int`."""
    lines = re.findall(r"^(\w+(?:, \w+)*)(?: :.*)?$", text, re.M)
    return {name for line in lines for name in line.split(", ")}


def wanted(thing):
    """The names that its Parameters and its Attributes must list."""
    if not inspect.isclass(thing):
        return set(inspect.signature(thing).parameters), set()
    attributes = {name for name, _ in inspect.getmembers(thing, lambda x: isinstance(x, property))}
    if hasattr(thing, "fit"):
        return set(inspect.signature(thing).parameters), attributes
    if dataclasses.is_dataclass(thing):
        attributes |= {field.name for field in dataclasses.fields(thing)}
    return set(), attributes | set(thing._fields if issubclass(thing, tuple) else ())


def faults(thing):
    found = sections(thing)
    for heading, names in zip(("Parameters", "Attributes"), wanted(thing), strict=True):
        for name in sorted(names - listed(found.get(heading, ""))):
            if not name.startswith("_"):
                yield f"{heading} lacks {name}"
    if inspect.isclass(thing):
        if "Attributes" not in found:
            yield "it has no Attributes"
        for name, method in inspect.getmembers(thing, inspect.isfunction):
            if not name.startswith("_") and not inspect.getdoc(method):
                yield f"its method {name} has no docstring"
    elif inspect.signature(thing).return_annotation is not None and "Returns" not in found:
        yield "it has no Returns"
    if ">>>" not in found.get("Examples", ""):
        yield "it has no example"


def all_faults():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            for fault in faults(getattr(module, name)):
                yield f"{module.__name__}.{name}: {fault}"
            if f":: {name}\n" not in REFERENCE and module.__name__ == "rosenblatt":
                yield f"{name} is not in docs/api.rst"


if __name__ == "__main__":
    sys.exit("\n".join(all_faults()) or None)
