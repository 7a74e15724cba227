"""What a type checker makes of a user's script."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = """\
import rosenblatt as rb

rb.Perceptrn()
rb.Perceptron(penalty="l3")
rb.TableModel(categoricl=["a"])
X, y = rb.datasets.xor()
reveal_type(X)
reveal_type(rb.Perceptron(penalty="l2").fit(X, y).coef_)
verdict: rb.Separability = rb.check_separability(X, y)
rb.TableModel(rb.KernelPerceptron(gamma=0.5), text=["a"]).fit(X, y).predict(X)
"""


@pytest.mark.slow
def test_mypy_knows_the_names_the_choices_and_the_results(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT)
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    lines = done.stdout.splitlines()
    assert [line.split(":")[1] for line in lines if ": error:" in line] == ["3", "4", "5"]
    revealed = [line for line in lines if "Revealed type" in line]
    assert len(revealed) == 2
    assert all('"numpy.ndarray' in line for line in revealed), revealed


@pytest.mark.parametrize("package", ["rosenblatt", "rosenblatt.plot"])
def test_the_stub_has_the_names_that_load(package):
    module = importlib.import_module(package)
    stub = ast.parse(Path(module.__file__).with_suffix(".pyi").read_text("utf-8"))
    imports = (node for node in stub.body if isinstance(node, ast.ImportFrom))
    declared = {(f"{'.' * n.level}{n.module or ''}", a.name) for n in imports for a in n.names}
    assert declared == {(home, name) for home, names in module._NAMES.items() for name in names}
