"""A model as a Python module that needs only the standard library.

The runtime imports the library's own definitions, such as the tokeniser. The export holds a copy
of each definition that it uses, so none is written twice.
"""

import ast
import functools
from pathlib import Path

from .portable import Portable
from .request import Exported, ExportRequest
from .sources import RUNTIMES, as_json, inputs_of, opening_comment, portable_or_tagger, script_usage


def write(request: ExportRequest) -> Exported:
    model = portable_or_tagger(request.saved)
    if isinstance(model, Portable):
        file, class_name = "table.py", "Table"
    else:
        file, class_name = "tagger.py", "Tagger"
    bundle = _Bundle()
    bundle.add(RUNTIMES / file, class_name)
    offers = ["classes", *model.outputs]
    sections = [
        opening_comment(model, request.saved.provenance, script_usage(model), "#"),
        "\n".join(sorted({"import json", *bundle.imports})) + f"\n\n__all__ = {offers}\n",
        *(f"\n{source}\n" for source in bundle.definitions),
        f"\n_model = {class_name}(json.loads({as_json(model)!r}))",
        *(f"{offer} = _model.{offer}" for offer in offers),
    ]
    return Exported("\n".join([*sections, ""]).encode(), inputs_of(model), model.outputs)


class _Bundle:
    """The source of some definitions, each after those that it uses."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.definitions: list[str] = []
        self._added: set[tuple[Path, str]] = set()

    def add(self, path: Path, name: str) -> None:
        """Add what the name means at the top level of this module, if it means anything there."""
        if (path, name) in self._added:
            return
        self._added.add((path, name))
        lines = path.read_text("utf-8").split("\n")
        for statement in _statements_of(path):
            names = _names_bound_by(statement)
            if name not in names:
                continue
            if isinstance(statement, ast.Import):
                self.imports.add(ast.unparse(statement))
            elif isinstance(statement, ast.ImportFrom) and not statement.level:
                self.imports.add(f"from {statement.module} import {name}")
            elif isinstance(statement, ast.ImportFrom):
                # A relative import is of our own code, so the definition is copied from there.
                package = path.parents[statement.level - 1]
                module = package.joinpath(*str(statement.module).split("."))
                self.add(module.with_suffix(".py"), name)
            else:
                self._added.update((path, other) for other in names)
                for node in ast.walk(statement):
                    if isinstance(node, ast.Name):
                        self.add(path, node.id)
                source = "\n".join(lines[statement.lineno - 1 : statement.end_lineno])
                self.definitions.append(source)


@functools.cache
def _statements_of(path: Path) -> list[ast.stmt]:
    return ast.parse(path.read_text("utf-8")).body


def _names_bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name for alias in statement.names]
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        nodes = (node for target in targets for node in ast.walk(target))
        return [node.id for node in nodes if isinstance(node, ast.Name)]
    return []
