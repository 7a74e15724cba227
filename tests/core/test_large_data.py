"""The paths that only large data takes: the shuffle by blocks, and float32's shortcuts."""

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import noisy, weights_of
from reading import run, run_json
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import rosenblatt as rb
from rosenblatt._core.compiled import radial
from rosenblatt._core.compiled.shuffle import room_for_blocks, shuffle_blocks
from rosenblatt._core.training import dual, engine, pocket


@pytest.fixture
def short_runs(monkeypatch):
    monkeypatch.setattr(engine, "LEAST_BLOCKED", 2**10)
    monkeypatch.setattr(engine, "RUN_BYTES", 2**9)


def in_blocks(count, run, window, seed=0, epoch=0):
    order, room = np.zeros(count, np.uint32), room_for_blocks(count, run, window)
    shuffle_blocks(order, np.arange(count, dtype=np.uint32), room, run, seed, epoch, 0)
    return order


@given(st.integers(2, 500), st.integers(1, 40), st.integers(1, 9), st.integers(0, 2**32))
def test_blocks_visit_each_row_once_and_a_window_holds_few_runs(count, run, window, seed):
    order = in_blocks(count, run, window, seed)
    assert sorted(order) == list(range(count))
    for start in range(0, count, run * window):
        rows = set(order[start : start + run * window].tolist())
        assert sum((row - 1) % count not in rows for row in rows) <= window


def test_any_row_may_come_first_in_an_epoch():
    firsts = np.bincount([in_blocks(23, 4, 2, epoch=epoch)[0] for epoch in range(4600)])
    assert len(firsts) == 23
    assert 140 < firsts.min() <= firsts.max() < 260


def test_small_data_gets_the_full_shuffle():
    full, blocks = (rb.AveragedPerceptron(shuffle=mode).fit(*noisy()) for mode in (True, "blocks"))
    assert_array_equal(weights_of(full), weights_of(blocks))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_blocks_train_as_that_order_of_the_rows_does(short_runs, layout):
    X, y = noisy(1000, 8, classes=3)
    model = rb.Perceptron(shuffle="blocks", max_iter=3, tol=None).fit(layout(X), y)
    seed, rows_in_a_run = model._model.weights.seed, engine.RUN_BYTES // X[0].nbytes
    orders = [in_blocks(1000, rows_in_a_run, engine.WINDOW_RUNS, seed, n) for n in range(3)]
    order = np.concatenate(orders)
    expected = rb.Perceptron(shuffle=False, max_iter=1).fit(X[order], y[order])
    assert_allclose(weights_of(model), weights_of(expected), atol=1e-9)


def test_blocks_are_as_accurate_on_data_that_is_sorted_by_class():
    X, y = noisy(160_000, 20, classes=3)
    order = np.argsort(y[:100_000], kind="stable")
    full, blocks = (
        rb.AveragedPerceptron(shuffle=mode, max_iter=10).fit(X[order], y[order])
        for mode in (True, "blocks")
    )
    assert not np.array_equal(full.coef_, blocks.coef_)
    test = X[100_000:], y[100_000:]
    assert blocks.score(*test) >= full.score(*test) - 0.003


@pytest.mark.parametrize("mode", ["", "--stream"])
def test_the_flag_for_blocks(short_runs, tmp_path, monkeypatch, mode):
    monkeypatch.chdir(tmp_path)
    X, y = noisy()
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv("a.csv", index=False)
    run(f"train a.csv {mode} --shuffle-blocks -o blocks")
    run(f"train a.csv {mode} --shuffle -o full")
    assert run_json("inspect blocks")["settings"]["shuffle"] == "blocks"
    assert not np.array_equal(*(rb.load(name).estimator_.coef_ for name in ("blocks", "full")))


def test_the_fast_exponential():
    exponents = np.linspace(0, 120, 2001, dtype=np.float32)
    values = [radial.half_to_the(x) for x in exponents]
    assert_allclose(values, 0.5 ** exponents.astype(float), rtol=4e-7, atol=1e-30)


@pytest.mark.parametrize(("features", "classes", "offset"), [(1, 2, 0), (7, 3, 1e6), (20, 4, 0)])
def test_the_narrow_rbf_kernel_equals_the_reference(monkeypatch, features, classes, offset):
    monkeypatch.setattr(dual, "SMALL", 0)
    monkeypatch.setattr(dual.GramRows, "among", None)  # so the other paths would fail
    X, y = noisy(203, features, classes)
    gamma = 2 / features
    model = rb.DualPerceptron(kernel="rbf", gamma=gamma, shuffle=False, max_iter=4)
    alpha, b = reference.dual(rbf_kernel(X, gamma=gamma), y, 4)
    assert_array_equal(np.atleast_2d(model.fit(X + offset, y).alpha_), alpha)
    assert_array_equal(model.intercept_, b)


def test_the_narrow_rbf_kernel_averages_and_goes_on_as_the_gram_matrix_does(monkeypatch):
    def scores():
        model = rb.KernelPerceptron().fit(X[:200], y[:200]).partial_fit(X[200:], y[200:])
        return model.decision_function(X)

    X, y = noisy(300, 5, classes=4)
    expected = scores()
    monkeypatch.setattr(dual, "SMALL", 0)
    assert_allclose(scores(), expected, atol=1e-9)


@pytest.mark.parametrize("offset", [0, 2**12, 2**20])
def test_pockets_screen_leaves_close_calls_to_float64(monkeypatch, offset):
    monkeypatch.setattr(pocket, "SCORES", 2**10)
    X, y = noisy(2000, 3)
    X = np.round(X * 2) + offset  # whole numbers, so that many rows lie on a hyperplane
    model = rb.PocketPerceptron(n_draws=1500).fit(X, y)
    w, record = reference.pocket(X, 2 * y - 1, np.random.default_rng(0).integers(2000, size=1500))
    assert_array_equal(weights_of(model)[0], w)
    assert model.n_errors_ == record
