"""Linear training and one-row calls."""

import os

import inputs
import mlpack
import numpy as np
import river.linear_model
from sklearn import linear_model
from threadpoolctl import threadpool_limits
from timing import check, race, versus

import rosenblatt as rb

EPOCHS = 10


def fits(X, y, test=None, **options):
    """Both perceptrons for the same epochs, and the limit: one product over X per epoch."""
    options = {"max_iter": EPOCHS, "tol": None} | options
    vector = np.ones(X.shape[1], X.dtype)
    contenders = {
        "rosenblatt": lambda: rb.Perceptron(**options).fit(X, y),
        "scikit-learn": lambda: linear_model.Perceptron(**options).fit(X, y),
        "the limit": lambda: [X @ vector for _ in range(options["max_iter"])],
    }
    if isinstance(X, np.ndarray) and "n_jobs" not in options:
        doubles = X.astype(np.float64)  # its own type; it has no shuffle, and is joint multiclass
        contenders["mlpack"] = lambda: mlpack.perceptron(
            training=doubles, labels=y, max_iterations=options["max_iter"]
        )["output_model"]

    def score(model):
        rows, labels = test or (X, y)
        if isinstance(model, list):
            return None
        if hasattr(model, "score"):
            return model.score(rows, labels)
        return (
            mlpack.perceptron(input_model=model, test=rows.astype(float))["predictions"] == labels
        ).mean()

    with threadpool_limits(1):
        ours, peer, limit, *others = race(contenders, score=score)
    assert ours.value.n_iter_ == peer.value.n_iter_, "the two must do the same epochs"
    return [ours, peer, *others], limit


def dense():
    X, y = inputs.dense(500_000, 100, np.float32)
    results, limit = fits(X, y)
    yield versus("500,000 × 100 float32, shuffled, one thread", results, 5, limit.seconds)
    (ours, *others), limit = fits(X, y, shuffle=False)
    yield versus("The same, unshuffled", [ours, limit, *others], 1 / 1.3, limit.seconds)
    yield check(
        "Memory of that fit beyond X",
        f"{ours.memory * 2**20 / len(y):.0f} bytes a row",
        "a few values a row",
        ours.memory * 2**20 < 32 * len(y),
    )


def fashion():
    X, y, *test = inputs.fashion()
    results, limit = fits(X, y, test)
    yield versus("Fashion-MNIST, one-vs-rest, one thread", results, 15, limit.seconds)
    results, limit = fits(X, y, test, n_jobs=2)
    yield versus("The same, `n_jobs=2` on both", results, 12, limit.seconds)


def sparse():
    for classes, case, target in (
        (2, "Sparse, 400,000 rows × 60 non-zeros, 2^18 columns", 3.5),
        (20, "The same, 20 classes", 9),
    ):
        results, limit = fits(*inputs.scattered(classes=classes))
        yield versus(case, results, target, limit.seconds)


def sonar():
    if folder := os.environ.get("ROSENBLATT_DATA"):
        X, y = inputs.table(folder, "sonar")
        results, limit = fits(
            np.ascontiguousarray(X), (y == "R").astype(int), shuffle=False, max_iter=275_227
        )
        yield versus("Sonar to convergence, unshuffled", results, 5, limit.seconds)


def one_row():
    X, y = inputs.dense(2000, 50)
    arrays = [(X[i : i + 1], y[i : i + 1]) for i in range(len(y))]
    dicts = [(dict(enumerate(x)), bool(label)) for x, label in zip(X.tolist(), y, strict=True)]
    ours, theirs, stream = (
        rb.Perceptron().fit(X, y),
        linear_model.Perceptron().fit(X, y),
        river.linear_model.Perceptron(),
    )
    learning = {
        "rosenblatt": lambda: [ours.partial_fit(x, label) for x, label in arrays],
        "River `learn_one`": lambda: [stream.learn_one(x, label) for x, label in dicts],
    }
    yield versus("One row of 50 features: `partial_fit`", race(learning, 15, per=len(y)), 1)
    predicting = {
        "rosenblatt": lambda: [ours.predict(x) for x, _ in arrays],
        "scikit-learn": lambda: [theirs.predict(x) for x, _ in arrays],
        "River `predict_one`": lambda: [stream.predict_one(x) for x, _ in dicts],
    }
    yield versus("One row: `predict`", race(predicting, 15, per=len(y)), 20)


def scaling():
    X, y = inputs.dense(5_000_000, 100, np.float32)
    sizes = {
        rows: lambda rows=rows: rb.Perceptron(max_iter=EPOCHS, tol=None).fit(X[:rows], y[:rows])
        for rows in (500_000, 5_000_000)
    }
    small, large = race(sizes)
    ratio = large.seconds / small.seconds
    yield check("Time of 5,000,000 rows over 500,000", f"{ratio:.1f}×", "at most 12×", ratio <= 12)

    def learner(columns):
        X, y = inputs.scattered(1000, columns=columns)
        model, rows = (
            rb.AveragedPerceptron().partial_fit(X, y),
            [(X[i], 1 - y[i : i + 1]) for i in range(len(y))],
        )
        return lambda: [model.partial_fit(*row) for row in rows]

    narrow, wide = race({columns: learner(columns) for columns in (2**10, 2**22)}, per=1000)
    measured = f"{1e6 * narrow.seconds:.0f} µs and {1e6 * wide.seconds:.0f} µs"
    yield check(
        "One sparse row's `partial_fit` at 2^10 and 2^22 columns",
        measured,
        "about the same",
        wide.seconds < 1.5 * narrow.seconds,
    )
