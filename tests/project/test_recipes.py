"""The recipes in docs/architecture.md, followed to the letter on a copy of the package."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import rosenblatt as rb

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "architecture.md").read_text("utf-8")
SET_UP = """
import numpy as np, pandas as pd, rosenblatt as rb
from rosenblatt._cli import app
def run(command):
    assert not app(command.split(), standalone_mode=False)
frame = pd.DataFrame({"x": np.arange(900) % 7, "name": ["ab", "cdefg"] * 450, "y": [0, 1] * 450})
frame.to_csv("a.csv", index=False)
"""


@pytest.fixture
def package(tmp_path):
    ignored = shutil.ignore_patterns("*.nb?")
    return shutil.copytree(Path(rb.__file__).parent, tmp_path / "rosenblatt", ignore=ignored)


def blocks(heading):
    section = PAGE.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return re.findall(r"^```text\n(.*?)^```", section, re.S | re.M)


def edit(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")


def check(package, script):
    command = [sys.executable, "-c", SET_UP + script]
    done = subprocess.run(command, cwd=package.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_adding_a_rule(package):
    (package / "_core/algorithms" / "passive.py").write_text(blocks("Adding a rule")[0], "utf-8")
    listing = package / "_core/algorithms" / "__init__.py"
    edit(listing, "from .pocket", "from .passive import PassiveAggressive\nfrom .pocket")
    edit(listing, "        Voted,\n", "        Voted,\n        PassiveAggressive,\n")
    script = """
for flags in ("", "--stream"):
    run(f"train a.csv --algorithm passive-aggressive --aggressiveness 2 --epochs 9 -o m {flags}")
    assert rb.load("m").score(frame, "y") == 1
run("export m -o m.onnx")
"""
    check(package, script)
    assert rb.load_predictor(package.parent / "m").predict(
        {"name": "cdefg", "x": None}
    ).tolist() == [1]


def test_adding_a_column_type(package):
    module, line = blocks("Adding a column type")
    (package / "_runtime" / "operations" / "lengths.py").write_text(module, "utf-8")
    edit(package / "_base/options.py", "    text: Annotated", f"    {line}    text: Annotated")
    script = """
new = [{"x": 1, "name": "zz"}, {"x": 1, "name": "zzzzzz"}]
for command in ("train a.csv", "train a.csv --stream", "learn a.csv"):
    run(f"{command} --length name -o m --overwrite")
    assert rb.load_predictor("m").predict(new).tolist() == [0, 1]
    assert rb.load("m").partial_fit(frame, "y").partial_fit(new[0], 0).predict(new[1]) == [1]
online = rb.TableModel(length=["name"])
for record in frame.to_dict("records"):
    online.partial_fit(record, "y")
assert online.predict(new).tolist() == [0, 1]
assert "name" in online.explain(new)[0]["contributions"]
run("train a.csv -o plain")
"""
    check(package, script)
    rb.load(package.parent / "plain")  # the release before still opens a model that does without it
    with pytest.raises(rb.InputError, match="made by a newer release"):
        rb.load(package.parent / "m")


def test_adding_an_export_target(package):
    module, line = blocks("Adding an export target")
    (package / "_deploy/exports" / "weights_json.py").write_text(module, "utf-8")
    edit(package / "_deploy/exports" / "targets.py", '    ".sql": ', f'    {line}    ".sql": ')
    check(package, 'run("train a.csv -o m"); run("export m -o m.json")')
    assert json.loads((package.parent / "m.json").read_text())["classes"] == [0, 1]
