"""Slow, obvious versions of each algorithm. Labels are class indices; ŵ ends with b."""

import itertools
import math
from fractions import Fraction

import numpy as np


def hat(X, fit_intercept=True):
    return np.column_stack([X, np.full(len(X), float(fit_intercept))])


def signs_of(y):
    """±1 for each hyperplane: one for two classes, else one per class."""
    classes = np.unique(y)
    return [np.where(y == c, 1, -1) for c in (classes if len(classes) > 2 else classes[1:])]


def path(X, y, epochs, *, eta=1.0, margin=0.0, joint=False, fit_intercept=True, weights=None):
    """The weights (planes, d + 1) after every row seen."""
    X, signs = hat(X, fit_intercept), signs_of(y)
    targets = np.searchsorted(np.unique(y), y)
    W, norms, after = np.zeros((len(signs), X.shape[1])), [], []
    for _, (i, x) in itertools.product(range(epochs), enumerate(X)):
        norms.append(x @ x)
        needed = eta * 0.5 * (sum(norms) / len(norms)) if margin == "auto" else margin
        step, scores = eta * (1 if weights is None else weights[i]) * x, W @ x
        if joint and len(W) > 1:
            true = targets[i]
            rival = max((k for k in range(len(W)) if k != true), key=lambda k: scores[k])
            if scores[true] - scores[rival] <= needed:
                W[true] += step
                W[rival] -= step
        else:
            for k, sign in enumerate(signs):
                if sign[i] * scores[k] <= needed:
                    W[k] += sign[i] * step
        after.append(W.copy())
    return np.array(after)


def votes(X, y, epochs, queries):
    scores = path(X, y, epochs) @ hat(queries).T
    return np.where(scores >= 0, 1, -1).mean(axis=0).T


def dual(G, y, epochs):
    """α and b of each one-vs-rest problem."""
    signs = signs_of(y)
    alpha, b = np.zeros((len(signs), len(y))), np.zeros(len(signs))
    for _, i, (k, sign) in itertools.product(range(epochs), range(len(y)), enumerate(signs)):
        if sign[i] * (alpha[k] * sign @ G[:, i] + b[k]) <= 0:
            alpha[k, i] += 1
            b[k] += sign[i]
    return alpha, b


def pocket(X, sign, draws):
    X = hat(X)
    w = best = np.zeros(X.shape[1])
    record = len(X)
    for i in draws:
        if (1 if w @ X[i] >= 0 else -1) != sign[i]:
            w = w + sign[i] * X[i]
            errors = (np.where(X @ w >= 0, 1, -1) != sign).sum()
            if errors < record:
                best, record = w, errors
    return best, record


def haykin(X, sign, epochs, rule, activation, eta):
    """ŵ, and each epoch's mean squared error. `eta` is a function of n = 1, 2, …"""
    phi = {
        "threshold": lambda v: 1 if v > 0 else -1,
        "tanh": math.tanh,
        "sigmoid": lambda v: 1 / (1 + math.exp(-v)),
        "relu": lambda v: max(v, 0),
    }[activation]
    X, desired = hat(X), sign if activation in ("threshold", "tanh") else (sign + 1) // 2
    w, squares = np.zeros(X.shape[1]), []
    for n, (x, d) in enumerate(list(zip(X, desired, strict=True)) * epochs, 1):
        v = w @ x
        error = d - phi(v)
        squares.append(error**2)
        if rule == "error":
            w = w + eta(n) * error * x
        elif rule == "normalized":
            w = w + eta(n) * error * x / np.linalg.norm(x)
        elif error and rule == "fixed":
            w = w + eta(n) * d * x
        elif error:
            w = w + next(k for k in itertools.count(1) if k * (x @ x) > abs(v)) * d * x
    return w, np.reshape(squares, (epochs, -1)).mean(axis=1)


def mixed(shards, epochs):
    """Iterative parameter mixing of two classes: the last ŵ, and the mean over every row."""
    total = sum(len(sign) for _, sign in shards)
    w, after = np.zeros(shards[0][0].shape[1] + 1), []
    for _ in range(epochs):
        ends = []
        for X, sign in shards:
            own = w
            for x, y in zip(hat(X), sign, strict=True):
                own = own + y * x if y * (own @ x) <= 0 else own
                after.append(own)
            ends.append(own * len(sign) / total)
        w = sum(ends)
    return w, np.mean(after, axis=0)


def separable(X, sign, fit_intercept=True):
    """Fourier–Motzkin elimination on the strict inequalities y·x̂·ŵ > 0, in fractions."""
    rows = {
        tuple(Fraction(x) * int(y) for x in row)
        for row, y in zip(hat(X, fit_intercept), sign, strict=True)
    }
    for _ in range(X.shape[1] + 1):
        above = [[x / row[0] for x in row[1:]] for row in rows if row[0] > 0]
        below = [[x / -row[0] for x in row[1:]] for row in rows if row[0] < 0]
        sums = {tuple(map(sum, zip(a, b, strict=True))) for a in above for b in below}
        rows = {row[1:] for row in rows if row[0] == 0} | sums
    return not rows  # any that is left says 0 > 0


def _solved(A, b):
    """The one x with A·x = b, in fractions; or None."""
    rows = [[*map(Fraction, row), Fraction(value)] for row, value in zip(A, b, strict=True)]
    for j in range(len(rows)):
        if (at := next((i for i in range(j, len(rows)) if rows[i][j]), None)) is None:
            return None
        rows[j], rows[at] = rows[at], rows[j]
        pivot = [x / rows[j][j] for x in rows[j]]
        rows = [[x - row[j] * p for x, p in zip(row, pivot, strict=True)] for row in rows]
        rows[j] = pivot
    return [row[-1] for row in rows]


def least_squared_norm(X, sign, free_intercept):
    """min ‖w‖² with y·(w·x + b) ≥ 1 on rows of Python integers, or None if there is no such w.

    Some rows hold the optimum at exactly 1, so try every set of them. b is 0 unless it is free.
    """
    Z, found = [[s * x for x in row] for row, s in zip(X, sign, strict=True)], []
    for size in range(1, len(Z[0]) + 2):
        for rows in itertools.combinations(range(len(Z)), size):
            y = [sign[i] * free_intercept for i in rows]
            A = [[_dot(Z[i], Z[j]) for j in rows] + [s] for i, s in zip(rows, y, strict=True)]
            if solution := _solved([*A, [*y, int(not free_intercept)]], [1] * size + [0]):
                *lam, b = solution
                w = [_dot(lam, column) for column in zip(*(Z[i] for i in rows), strict=True)]
                if all(_dot(z, w) + s * b >= 1 for z, s in zip(Z, sign, strict=True)):
                    found.append(_dot(w, w))
    return min(found, default=None)


def _dot(u, v):
    return sum(a * b for a, b in zip(u, v, strict=True))
