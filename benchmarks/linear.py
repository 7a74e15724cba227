"""Linear training and one-row calls."""

import functools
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


def in_blocks(case, X, y):
    """Both of our shuffles, beside scikit-learn's."""
    options = {"max_iter": EPOCHS, "tol": None}
    contenders = {
        "rosenblatt": lambda: rb.Perceptron(shuffle="blocks", **options).fit(X, y),
        "scikit-learn, shuffled": lambda: linear_model.Perceptron(**options).fit(X, y),
        "rosenblatt, `shuffle=True`": lambda: rb.Perceptron(**options).fit(X, y),
    }
    with threadpool_limits(1):
        results = race(contenders, 3, lambda model: model.score(X, y))
    assert {result.value.n_iter_ for result in results} == {EPOCHS}
    return versus(f'{case}, `shuffle="blocks"`', results)


def blocks():
    for rows, width in ((500_000, 100), (4_000_000, 10), (100_000, 768)):
        yield in_blocks(f"{rows:,} × {width} float32", *inputs.dense(rows, width, np.float32))
    yield in_blocks("Sparse, two classes", *inputs.scattered())
    X, y, *test = inputs.fashion()
    order = np.argsort(y, kind="stable")
    full, own = (
        rb.AveragedPerceptron(shuffle=mode).fit(X[order], y[order]).score(*test)
        for mode in (True, "blocks")
    )
    case = "`AveragedPerceptron`'s test accuracy on Fashion-MNIST, sorted by class"
    yield check(case, f"{own:.4f} with blocks, and {full:.4f} with a full shuffle")


def dense():
    X, y = inputs.dense(500_000, 100, np.float32)
    results, limit = fits(X, y)
    yield versus("500,000 × 100 float32, shuffled, one thread", results, limit.seconds)
    (ours, *others), limit = fits(X, y, shuffle=False)
    yield versus("The same, unshuffled", [ours, limit, *others], limit.seconds)
    yield check(
        "Memory of that fit beyond X",
        f"{ours.memory * 2**20 / len(y):.0f} bytes a row",
    )


def fashion():
    X, y, *test = inputs.fashion()
    results, limit = fits(X, y, test)
    yield versus("Fashion-MNIST, one-vs-rest, one thread", results, limit.seconds)
    results, limit = fits(X, y, test, n_jobs=2)
    yield versus("The same, `n_jobs=2` on both", results, limit.seconds)


def sparse():
    for classes, case in (
        (2, "Sparse, 400,000 rows × 60 non-zeros, 2^18 columns"),
        (20, "The same, 20 classes"),
    ):
        results, limit = fits(*inputs.scattered(classes=classes))
        yield versus(case, results, limit.seconds)


def sonar():
    if folder := os.environ.get("ROSENBLATT_DATA"):
        X, y = inputs.table(folder, "sonar")
        results, limit = fits(
            np.ascontiguousarray(X), (y == "R").astype(int), shuffle=False, max_iter=275_227
        )
        yield versus("Sonar to convergence, unshuffled", results, limit.seconds)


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
    yield versus("One row of 50 features: `partial_fit`", race(learning, 15, per=len(y)))
    predicting = {
        "rosenblatt": lambda: [ours.predict(x) for x, _ in arrays],
        "scikit-learn": lambda: [theirs.predict(x) for x, _ in arrays],
        "River `predict_one`": lambda: [stream.predict_one(x) for x, _ in dicts],
    }
    yield versus("One row: `predict`", race(predicting, 15, per=len(y)))


def scaling():
    X, y = inputs.dense(5_000_000, 100, np.float32)
    for mode in (True, "blocks"):
        model = rb.Perceptron(max_iter=EPOCHS, tol=None, shuffle=mode)
        sizes = {n: functools.partial(model.fit, X[:n], y[:n]) for n in (500_000, 5_000_000)}
        small, large = race(sizes, 3)
        case = f"Time of 5,000,000 rows over 500,000, `shuffle={mode!r}`"
        yield check(case, f"{large.seconds / small.seconds:.1f}×")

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
    )
