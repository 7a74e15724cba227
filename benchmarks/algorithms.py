"""Pocket, the kernel perceptron and separability."""

import functools
import itertools
import os
import time
from pathlib import Path

import inputs
import numpy as np
from scipy.optimize import linprog
from sklearn.datasets import make_classification
from sklearn.svm import SVC
from timing import check, python, race, versus

import rosenblatt as rb


def numpy_pocket(X, y, draws):
    X = np.column_stack([X, np.ones(len(X))])
    positive, w = y > 0, np.zeros(X.shape[1])
    best, record = w, len(X)
    for i in draws:
        if (X[i] @ w >= 0) != positive[i]:
            w = w + X[i] if positive[i] else w - X[i]
            if (errors := np.count_nonzero((X @ w >= 0) != positive)) < record:
                best, record = w, errors
    return best


def pocket():
    X, y = inputs.dense(100_000, 50)
    draws = np.random.default_rng(0).integers(len(X), size=56_000)

    def ours():
        model = rb.PocketPerceptron(n_draws=len(draws)).fit(X, y)
        return np.append(model.coef_, model.intercept_)

    updates = rb.PocketPerceptron(n_draws=len(draws)).fit(X, y).n_updates_
    contenders = {
        "rosenblatt": ours,
        "NumPy, one product per update": lambda: numpy_pocket(X, y, draws),
    }
    results = race(contenders, 3, lambda w: ((X @ w[:-1] + w[-1] >= 0) == y).mean())
    assert np.array_equal(results[0].value, results[1].value), "the two must find the same weights"
    yield versus(f"Pocket, 100,000 × 50, {updates:,} updates", results)


def kernel():
    X, y, test, truth = inputs.fashion()
    X, y = X[:20_000], y[:20_000]
    fitting = {
        "rosenblatt": lambda: rb.KernelPerceptron().fit(X, y),
        "`SVC`": lambda: SVC(cache_size=2000).fit(X, y),
    }
    fitted = race(fitting, 3)
    predicted = race(
        {r.name: lambda r=r: r.value.predict(test) for r in fitted},
        3,
        lambda p: (p == truth).mean(),
    )
    for fit, prediction in zip(fitted, predicted, strict=True):
        fit.accuracy = prediction.accuracy
    yield versus("`KernelPerceptron()`, 20,000 Fashion-MNIST images: `fit`", fitted)
    yield versus("The same: `predict` 10,000", predicted)
    script = (
        "import sys; sys.path.append(sys.argv[1]); import inputs, rosenblatt as rb; "
        "X, y, *test = inputs.fashion(); print(rb.KernelPerceptron().fit(X, y).score(*test))"
    )
    whole = python(script, Path(__file__).parent)
    measured = f"{whole.peak:,.0f} MB, accuracy {whole.output.strip()}"
    yield check(
        "`KernelPerceptron()` on all 60,000 images, whole process",
        measured,
    )


def letter():
    if not (folder := os.environ.get("ROSENBLATT_DATA")):
        return
    X, y, *test = inputs.held_out(folder, "letter")
    contenders = {
        "rosenblatt": lambda: rb.KernelPerceptron(max_iter=10).fit(X, y),
        "`SVC`": lambda: SVC(cache_size=2000).fit(X, y),
        "rosenblatt, four epochs": lambda: rb.KernelPerceptron().fit(X, y),
    }
    results = race(contenders, 3, lambda model: model.score(*test))
    yield versus("`KernelPerceptron(max_iter=10)`, Letter: `fit`", results)


def kernel_shapes():
    """Ten epochs and a margin of 1 come nearest to SVC's accuracy on the data of other seeds."""
    tuned = rb.KernelPerceptron(max_iter=10, margin=1)
    for rows, columns in ((19_000, 8), (19_000, 36), (100_000, 36), (19_000, 100), (19_000, 256)):
        shape = {"n_informative": 8, "n_redundant": 0, "n_classes": 4, "class_sep": 1.5}
        X, y = make_classification(rows + 6000, columns, **shape, random_state=0)
        training, test = (X[:rows], y[:rows]), (X[rows:], y[rows:])
        contenders = {
            "rosenblatt": functools.partial(tuned.fit, *training),
            "`SVC`": functools.partial(SVC(cache_size=2000).fit, *training),
            "rosenblatt, defaults": functools.partial(rb.KernelPerceptron().fit, *training),
        }
        results = race(contenders, 2, lambda model, test=test: model.score(*test))
        yield versus(
            f"`KernelPerceptron(max_iter=10, margin=1)`, {rows:,} × {columns}: `fit`", results
        )


def highs(X, y):
    Z = np.column_stack([X, np.ones(len(X))]) * (2 * y - 1)[:, None]
    return (
        linprog(np.zeros(Z.shape[1]), A_ub=-Z, b_ub=-np.ones(len(Z)), bounds=(None, None)).status
        == 0
    )


def separability():
    X, separable = inputs.dense(1_000_000, 50, noise=0)
    flipped = np.append(1 - separable[0], separable[1:])
    for name, y in (("separable", separable), ("one label flipped", flipped)):
        rows, labels = X[:100_000], y[:100_000]
        contenders = {
            "rosenblatt": lambda: rb.check_separability(rows, labels).separable,  # noqa: B023
            "HiGHS": lambda: highs(rows, labels),  # noqa: B023
            "large": lambda: rb.check_separability(X, y).separable,  # noqa: B023
        }
        ours, peer, large = race(contenders, 3)
        assert ours.value == peer.value == large.value == (y is separable)
        yield versus(f"Separability with proof, 100,000 × 50, {name}", [ours, peer])
        ratio, memory = large.seconds / ours.seconds, large.memory * 2**20 / X.nbytes
        measured = f"{ratio:.1f}× the time, and {memory:.2f}× the data's memory on top"
        yield check(
            f"Separability of 1,000,000 × 50 over 100,000 × 50, {name}",
            measured,
        )


def pairs():
    X, y, *_ = inputs.fashion()
    start, verdicts = time.perf_counter(), {}
    for pair in itertools.combinations(range(10), 2):
        rows = np.isin(y, pair)
        verdicts[pair] = rb.check_separability(X[rows], y[rows])
    seconds, exact = time.perf_counter() - start, sum(v.exact for v in verdicts.values())
    words = {(True, True): "yes", (False, True): "**no**", (False, False): "ceiling"}
    marks = {pair: words.get((v.separable, v.exact), "?") for pair, v in verdicts.items()}
    grid = [[marks.get((a, b), "") for b in range(10)] for a in range(10)]
    yield check(
        "All 45 pairs of Fashion-MNIST's training classes",
        f"{exact} exact verdicts in {seconds:.0f} s",
    ) | {"pairs": grid}
