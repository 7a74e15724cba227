"""Describe the public surface of the installed rosenblatt as plain data.

Run it at a release to record that release: `python tests/surface.py > tests/release/VERSION.json`.
"""

import contextlib
import importlib
import inspect
import io
import json
import shutil
import sys
import tempfile
import warnings
from pathlib import Path

import typer.main

import rosenblatt as rb
from rosenblatt._cli import app

MODULES = ("rosenblatt", "rosenblatt.datasets", "rosenblatt.plot", "rosenblatt.distributed")
SET_UP = (
    *(f"sample {name} -o {name}.csv" for name in ("textbook", "xor", "iris")),
    "train iris.csv -o iris.model",
    "separable textbook.csv -o book.model --certificate book.json",
    "separable xor.csv --certificate xor.json",
    "train names.conll -o tagger.model",
    "exercise --count 1 -o homework",
)
JSON_COMMANDS = (
    "train iris.csv --holdout 0.2",
    "predict iris.model iris.csv --scores --keep label",
    "predict book.model textbook.csv --scores",
    "evaluate iris.model iris.csv",
    "inspect iris.model",
    *(f"trace textbook.csv --algorithm {name}" for name in ("primal", "dual", "pocket")),
    "separable textbook.csv",
    "separable iris.csv",
    "separable xor.csv --verify xor.json",
    *(f"separable xor.csv --{question}" for question in ("quasi", "fewest-errors")),
    "separable iris.csv --joint",
    "trace textbook.csv --visits",
    "train iris.csv --holdout 0.2 --cv 2 --probability --bins 4",
    "learn iris.csv -o learnt.model",
    "train names.conll --test names.conll",
    "evaluate tagger.model names.conll",
    "predict tagger.model names.conll",
    "export iris.model -o iris.onnx",
    "trace textbook.csv --algorithm batch",
    "trace homework/001.csv --check homework/001.key.csv",
    "train iris.csv --holdout 0.2 --abstain 0.9",
    "train iris.csv --holdout 0.2 --multi-label",
    "train iris.csv --max-size 20kB",
)


def arguments(function):
    """[name, kind, default] for each; the default is None if the argument is required."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
        if p.name != "_language"  # private, and its default prints an address
    ]


def members(value):
    """Public attributes, and the arguments of our own methods. scikit-learn's are its own."""
    found = {}
    for name in {*dir(value), *getattr(value, "__dict__", ())}:
        member = getattr(type(value), name, None)
        home = getattr(member, "__module__", None) or ""
        inherited = callable(member) and not home.startswith("rosenblatt")
        if not name.startswith("_") and not inherited and hasattr(value, name):
            found[name] = arguments(getattr(value, name)) if callable(member) else None
    return found


def results():
    """One of each kind of object that the library returns."""
    X, y = rb.datasets.textbook()
    run = rb.trace(rb.Perceptron(), X, y)
    estimators = [getattr(rb, name) for name in rb.__all__ if name.endswith("Perceptron")]
    try:
        rb.max_margin(*rb.datasets.xor())
    except rb.NotSeparableError as caught:
        error = caught
    return {
        **{kind.__name__: kind().fit(X, y) for kind in estimators if "eta0" in dir(kind)},
        "sigmoid neuron": rb.ErrorCorrectionPerceptron(activation="sigmoid").fit(X, y),
        "loaded table model": rb.load("iris.model"),
        "tagger": rb.load("tagger.model"),
        "quasi-separation": rb.quasi_separation(X, y),
        "fewest errors": rb.fewest_errors(X, y),
        "trace": run,
        "step": run.steps[0],
        "animation": rb.plot.animate(run),
        "verdict": rb.check_separability(X, y),
        "certificate": rb.check_separability(X, y).certificate,
        "widest margin": rb.max_margin(X, y),
        "bound": rb.novikoff_bound(X, y),
        "not separable": error,
        "bayes classifier": rb.datasets.bayes_classifier(),
    }


def flags():
    """For each command, every spelling of a flag, with its default and what it takes."""
    return {
        name: {
            spelling: [repr(p.default), getattr(p, "is_flag", False), p.multiple, p.required]
            for p in command.params
            for spelling in (*p.opts, *p.secondary_opts)
        }
        for name, command in typer.main.get_command(app).commands.items()
    }


def keys(value, path=""):
    if isinstance(value, list):
        return {key for part in value for key in keys(part, f"{path}[]")}
    if isinstance(value, dict):
        return {path} | {key for name in value for key in keys(value[name], f"{path}.{name}")}
    return {path}


def output(command):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        app(command.split(), standalone_mode=False)
    return out.getvalue()


def describe():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        with open("names.conll", "w") as file:
            file.write("Ada B-PER\nwrote O\n")
        for command in SET_UP:
            output(command)
        shutil.copy("homework-keys/001.key.csv", "homework")
        header, *rows = Path("iris.csv").read_text().splitlines(keepends=True)
        Path("iris.csv").write_text("".join([header, *sorted(rows)]))  # and so not by class
        documents = {command: output(f"{command} --json") for command in JSON_COMMANDS}
        for name in ("book.json", "xor.json"):
            with open(name) as file:
                documents[name] = file.read()
        modules = map(importlib.import_module, MODULES)
        public = {f"{m.__name__}.{name}": getattr(m, name) for m in modules for name in m.__all__}
        return {
            "names": {name: arguments(x) if callable(x) else None for name, x in public.items()},
            "members": {name: members(value) for name, value in results().items()},
            "flags": flags(),
            "json": {name: sorted(keys(json.loads(text))) for name, text in documents.items()},
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [
        f"{json.dumps(part)}: {{\n"
        + ",\n".join(f" {json.dumps(k)}: {json.dumps(v, sort_keys=True)}" for k, v in own.items())
        + "\n}"
        for part, own in describe().items()
    ]
    sys.stdout.write("{" + ",\n".join(parts) + "}\n")
