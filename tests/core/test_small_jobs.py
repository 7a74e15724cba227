"""Small jobs need no compiler, and give one result whether Python or compiled code runs them."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import sklearn.datasets
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import noisy
from reading import run
from scipy import sparse
from sklearn.base import clone

import rosenblatt as rb
from rosenblatt._core.compiled.shuffle import shuffle
from rosenblatt._core.training import small_jobs

pytestmark = pytest.mark.small_jobs

ESTIMATORS = [
    rb.AveragedPerceptron(max_iter=4),
    rb.AveragedPerceptron(max_iter=4, margin=0.3, class_weight="balanced"),
    rb.Perceptron(max_iter=4, penalty="elasticnet", alpha=0.01, eta0=0.1),
    rb.ErrorCorrectionPerceptron(max_iter=4, activation="sigmoid"),
    rb.KernelPerceptron(),
]


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@given(st.integers(0, 999), st.integers(1, 40), st.sampled_from([np.asarray, sparse.csr_array]))
def test_python_and_compiled_code_agree_to_the_last_bit(estimator, seed, width, layout):
    """Numbers of one decimal tie often, and a tie falls either way by the last bit."""
    generator = np.random.default_rng(seed)
    X, y = layout(generator.integers(-3, 4, (30, width)) / 10), np.arange(30) % 3
    fitted = []
    for in_python in (True, False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(small_jobs, "prefers_python", lambda _, answer=in_python: answer)
            fitted.append(clone(estimator).set_params(random_state=seed).fit(X, y))
    assert_array_equal(*(model.decision_function(X) for model in fitted))
    assert_array_equal(*(model.history_["loss"] for model in fitted))


@pytest.mark.parametrize("estimator", [*ESTIMATORS, rb.PocketPerceptron(n_draws=500)], ids=repr)
def test_a_small_job_gives_the_model_of_a_large_one(estimator, monkeypatch):
    X, y = noisy(60, 5, classes=3)
    monkeypatch.setattr(small_jobs, "prefers_python", lambda _: True)
    small = clone(estimator).fit(X, y).decision_function(X)
    monkeypatch.setattr(small_jobs, "MOST_ROWS", 0)
    assert_allclose(small, clone(estimator).fit(X, y).decision_function(X), atol=1e-9)


@given(st.integers(1, 300), st.integers(0, 2**63 - 1), st.integers(0, 10**6))
def test_python_shuffles_as_compiled_code_does(count, seed, epoch):
    pool = np.arange(count, dtype=np.uint32) * 3
    in_python, compiled = np.empty_like(pool), np.empty_like(pool)
    shuffle.py_func(in_python, pool, seed, epoch, 2)
    shuffle(compiled, pool, seed, epoch, 2)
    assert_array_equal(in_python, compiled)


def heavy_modules(script, folder):
    script += (
        "\nimport sys; print(*sorted({'numba', 'sklearn'} & set(sys.modules)), file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr.splitlines()[-1]


@pytest.mark.slow
def test_the_textbooks_example_needs_no_numba(tmp_path):
    script = """
import rosenblatt as rb
for kind in (rb.Perceptron, rb.DualPerceptron, rb.PocketPerceptron, rb.ErrorCorrectionPerceptron):
    rb.trace(kind().fit(*rb.datasets.textbook()), *rb.datasets.textbook())
"""
    assert heavy_modules(script, tmp_path) == "sklearn"


@pytest.mark.slow
def test_the_readmes_commands_need_neither_numba_nor_scikit_learn(tmp_path):
    script = """
from rosenblatt._cli import app
app("sample iris -o iris.csv".split(), standalone_mode=False)
app("train iris.csv --auto --holdout 0.2 -o m --report r.html".split(), standalone_mode=False)
app("predict m iris.csv".split(), standalone_mode=False)
"""
    assert heavy_modules(script, tmp_path) == ""


@pytest.mark.parametrize("name", ["iris", "breast-cancer", "digits"])
def test_the_real_samples_are_scikit_learns(name, tmp_path):
    run(f"sample {name} -o", tmp_path / "a.csv")
    table = pd.read_csv(tmp_path / "a.csv")
    data = getattr(sklearn.datasets, f"load_{name.replace('-', '_')}")()
    assert table.pop("label").tolist() == data.target_names[data.target].tolist()
    assert list(table) == list(data.feature_names)
    assert_allclose(table, data.data, rtol=1e-15)
