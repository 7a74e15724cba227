"""Exact traces against a naive run in fractions, and what courses ask of a trace."""

import json
import os
import subprocess
import sys
from fractions import Fraction as F
from pathlib import Path
from string import Formatter

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import DualPerceptron, Perceptron, PocketPerceptron, datasets, plot
from rosenblatt import ErrorCorrectionPerceptron as Neuron
from rosenblatt._base.catalogue import MESSAGES

AND = [[0, 0], [0, 1], [1, 0], [1, 1]], [-1, -1, -1, 1]
START = {"coef_init": [0.1, 0.1], "intercept_init": -0.3}
EPOCHS = {"shuffle": False, "max_iter": 4}


def threshold(y, s):
    return y - (1 if s > 0 else -1)


# Each rule's step, from η, y, the score, the rows seen and each one's ‖x̂‖², this one's last.
RULES = {
    "primal": (Perceptron(**EPOCHS), lambda eta, y, s, norms: eta * y * (y * s <= 0)),
    "margin": (Perceptron(margin=0.3, **EPOCHS), lambda eta, y, s, _: eta * y * (10 * y * s <= 3)),
    "averaged": (
        rb.AveragedPerceptron(**EPOCHS),
        lambda eta, y, s, norms: eta * y * (y * s <= eta * sum(norms) / len(norms) / 2),
    ),
    "voted": (rb.VotedPerceptron(**EPOCHS), lambda eta, y, s, _: eta * y * (y * s <= 0)),
    "dual": (DualPerceptron(**EPOCHS), lambda eta, y, s, _: eta * y * (y * s <= 0)),
    "weighted": (
        Perceptron(class_weight={1: 0.7}, **EPOCHS),
        lambda eta, y, s, _: eta * y * (y * s <= 0) * (F(7, 10) if y > 0 else 1),
    ),
    "pocket": (PocketPerceptron(), lambda eta, y, s, _: eta * y * ((s >= 0) != (y > 0))),
    "error": (Neuron(**EPOCHS), lambda eta, y, s, _: eta * threshold(y, s)),
    "fixed": (Neuron(rule="fixed", **EPOCHS), lambda eta, y, s, _: eta * threshold(y, s) / 2),
    "absolute": (
        Neuron(rule="absolute", **EPOCHS),
        lambda _, y, s, norms: (abs(s) // norms[-1] + 1) * F(threshold(y, s), 2),
    ),
    "annealed": (
        Neuron(learning_rate="annealed", eta_end=0.01, anneal_steps=4, **EPOCHS),
        lambda eta, y, s, n: (eta + (F(1, 100) - eta) * min(len(n) - 1, 3) / 3) * threshold(y, s),
    ),
    "relu": (Neuron(activation="relu", **EPOCHS), lambda eta, y, s, _: eta * ((y > 0) - max(s, 0))),
    "l2": (
        Perceptron(penalty="l2", alpha=0.1, **EPOCHS),
        lambda eta, y, s, _: eta * y * (y * s <= 0),
    ),
}


def tenths(generator, *shape):
    return generator.integers(-4, 5, shape) * F(1, 10)


@pytest.mark.parametrize("name", RULES)
def test_exact_traces_equal_a_naive_run_in_fractions(name):
    estimator, step_of = RULES[name]
    for seed in range(25):
        generator = np.random.default_rng(seed)
        X, y, w = tenths(generator, 5, 2), [1, -1, 1, -1, -1], tenths(generator, 3)
        eta = F(1) if name == "absolute" else F(seed % 3 + 1, 10)
        start = {"coef_init": w[:2].astype(float), "intercept_init": float(w[2])}
        if name in ("dual", "voted"):
            w, start = w * 0, {}
        estimator.set_params(eta0=float(eta))
        order, expected, norms = list(range(5)) * 4, [], []
        found = rb.trace(estimator, X.astype(float), y, order, decimals=True, **start)
        for i in order:
            x = np.append(X[i], 1)
            norms.append(x @ x)
            change = step_of(eta, y[i], w @ x, norms)
            w = w * ([1 - eta / 10, 1 - eta / 10, 1] if name == "l2" else 1) + change * x
            expected += [(i, change, *w)] if change else []
        steps = [(s.index, *map(F, (s.change, *s.coef, s.intercept))) for s in found.steps]
        if name == "pocket" and not (found.steps or [found.start])[-1].pocket_errors:
            expected = expected[: len(steps)]
        assert found.exact and steps == expected


@pytest.mark.parametrize("multi_class", ["ovr", "joint"])
@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_exact_traces_of_three_classes_equal_a_naive_run(multi_class, kernel):
    for seed in range(10):
        X, y = tenths(np.random.default_rng(seed), 6, 2), np.arange(6) % 3
        G = (X @ X.T if kernel == "linear" else (X @ X.T / 2 + 1) ** 2) + 1
        alpha, order, expected = np.zeros((3, 6), object), list(range(6)) * 3, []
        for i in order:
            s = alpha @ G[i]
            rival = max((k for k in range(3) if k != y[i]), key=s.__getitem__)
            moves = [{y[i]: 1, rival: -1}] if s[y[i]] <= s[rival] else []
            if multi_class == "ovr":
                moves = [{k: t} for k in range(3) if (t := 1 if k == y[i] else -1) * s[k] <= 0]
            for move in moves:
                alpha[list(move), i] += np.array(list(move.values())) * F(1, 10)
                expected.append(alpha.tolist())
        model = DualPerceptron(
            kernel=kernel, degree=2, gamma=0.5, eta0=0.1, multi_class=multi_class
        )
        assert [step.alpha.tolist() for step in rb.trace(model, X, y, order).steps] == expected


@pytest.mark.parametrize(
    "model",
    [
        Perceptron(max_iter=20),
        Perceptron(multi_class="joint", penalty="elasticnet", alpha=0.01, tol=1e-3),
        Neuron(activation="tanh", max_iter=3),
        PocketPerceptron(n_draws=99),
        Perceptron(max_updates=5, multi_class="joint"),
    ],
    ids=repr,
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_run_in_python_ends_where_fit_does(model, classes):
    y = np.arange(18) % classes
    X = np.random.default_rng(0).normal(size=(18, 3)) + 1.5 * np.eye(3)[y]
    found, last = rb.trace(model, X, y, visits=True), model.fit(X, y)
    assert (len(found), found.stop_reason) == (last.n_updates_, last.stop_reason_)
    if not getattr(model, "penalty", None):  # which goes on after the last update
        w = found.steps[-1].pocket_coef if "Pocket" in repr(model) else found.steps[-1].coef
        assert_allclose(np.atleast_2d(w), last.coef_, atol=1e-9)


def test_and_takes_nine_updates_on_paper_and_floats_say_that_they_may_differ():
    model = Perceptron(eta0=0.1, shuffle=False)
    exact = rb.trace(model, *AND, decimals=True, **START)
    assert (len(exact), exact.steps[-1].coef.tolist()) == (9, [F(3, 10), F(1, 5)])
    assert "(0.3, 0.2)  -0.4" in str(exact) and "decimals" not in str(exact)
    assert "decimals=True" in str(rb.trace(model, *AND, **START))
    assert "decimals" not in str(rb.trace(model, *AND))
    assert "(1/3, 1/3)" in str(rb.trace(model.set_params(eta0=F(1, 3)), *datasets.xor()))
    assert "in floats" in str(rb.trace(Neuron(activation="tanh", max_iter=1), *AND, decimals=True))


def test_visits_cycles_and_the_rows_left_to_correct():
    book = rb.trace(Perceptron(shuffle=False), *datasets.textbook(), visits=True)
    assert [visit[:5] for visit in book.visits[:3]] == [
        (0, 1, 0, 1, True),
        (1, 1, 22, 1, False),
        (2, 1, 7, 1, True),
    ]
    assert (len(book.visits), book.cycle, book.steps[-1].remaining) == (18, None, 0)
    xor = rb.trace(Perceptron(shuffle=False), *datasets.xor())
    assert (xor.cycle, len(xor), xor.stop_reason, xor.converged) == (4, 4, "cycle", False)
    assert rb.trace(Perceptron(), *datasets.xor(), max_steps=50).cycle is None
    tie = rb.trace(Perceptron(), [[1], [-1]], [1, -1], coef_init=[1], intercept_init=-1).start
    assert (tie.errors, tie.remaining) == (0, 1)


@pytest.mark.parametrize("label, sign", [(1, 1), (-1, -1), (0, -1), ("spam", 1)])
def test_one_row_makes_one_update(label, sign):
    (step,) = rb.trace(Perceptron(), [[2, 3]], [label]).steps
    assert step.coef.tolist() == [2 * sign, 3 * sign]


def test_the_command_line_is_exact(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("sample and -o and.csv")
    given = "--eta0 0.1 --coef-init 0.1,0.1 --intercept-init -0.3"
    found = run_json(f"trace and.csv {given} --visits")
    assert (found["updates"], found["steps"][-1]["coef"], len(found["visits"])) == (
        9,
        [0.3, 0.2],
        24,
    )
    assert "经过 9 次更新后收敛" in run(f"trace and.csv {given} --lang zh --animate a.gif")
    Path("one.csv").write_text("a,b,y\n0.10000000000000000001,2,-1\n")
    assert run_json("trace one.csv --coef-init 10,-1/2")["steps"][0]["score"] == 1e-19
    Path("three.csv").write_text("a,y\n1,=p\n2,q\n3,r\n")
    flags = "--multi-class joint --coef-init 1;0;2 --intercept-init 0,0,1 --order 1"
    assert "+=p -r" in run(f"trace three.csv {flags}")
    assert ",r,True,order" in run(f"trace three.csv {flags} --visits --style csv")


def test_max_updates_and_pockets_start():
    X, y = datasets.textbook()
    model = Perceptron(shuffle=False, max_updates=3).fit(X, y)
    assert (model.coef_.tolist(), model.intercept_.tolist()) == ([[1, 1]], [-1])
    assert (model.n_updates_, model.stop_reason_, model.converged_) == (3, "max_updates", False)
    assert PocketPerceptron(max_updates=5).fit(*datasets.xor()).n_updates_ == 5
    best = PocketPerceptron().fit(*datasets.xor(), coef_init=[2, 2], intercept_init=-1)
    assert (best.coef_.tolist(), best.n_errors_) == ([[2, 2]], 1)


@pytest.mark.parametrize("kind", [Perceptron, rb.AveragedPerceptron, Neuron, PocketPerceptron])
def test_given_weights_need_no_fit(kind, tmp_path):
    model = kind()
    model.classes_, model.intercept_, model.coef_ = ["no", "yes"], [-5], [[3, 4]]
    rb.save(model, tmp_path / "m")
    assert rb.load(tmp_path / "m").predict([[0, 0], [3, 4]]).tolist() == ["no", "yes"]
    assert model.distance([[3, 4]]).tolist() == [4]
    assert rb.perceptron_loss(model, [[3, 4]], ["no"]) == 20


def test_the_widest_and_the_bayes_line_can_be_drawn():
    X, y = datasets.textbook()
    assert plot.boundary(rb.max_margin(X, y), X, y).get_title() == "0 mistakes in 3 rows"
    (X, y), bayes = datasets.two_gaussians(50), datasets.bayes_classifier()
    assert plot.boundary(bayes, X, y).get_title().startswith(f"{(bayes.predict(X) != y).sum()} ")
    plt.close("all")


def test_the_bound_holds_from_any_start():
    X, y = datasets.textbook()
    assert rb.novikoff_bound(X, y, coef_init=[0, 0]).bound == 117
    # ŵ(0) = −c·ŵ, with ŵ = (½, ½, −2): k·γ² = R² + 2c.
    assert rb.novikoff_bound(X, y, coef_init=[-5, -5], intercept_init=20).bound == 117 + 90
    for start in np.random.default_rng(0).normal(0, 300, (20, 3)):
        given = {"coef_init": start[:2], "intercept_init": start[2]}
        made = Perceptron(max_iter=10**6).fit(X, y, **given).n_updates_
        assert made <= rb.novikoff_bound(X, y, **given).bound


def test_both_languages_fill_the_same_fields():
    for english, chinese in MESSAGES.values():
        fields = [{name for _, name, *_ in Formatter().parse(text)} for text in (english, chinese)]
        # A reason that comes from the system is in English, so the Chinese gives a remedy instead.
        left_out = {"unit", "reason"} if english == "{reason}" else {"unit"}
        assert fields[1] - {None} == fields[0] - {None, *left_out}


@pytest.mark.slow
def test_the_results_are_the_same_without_the_compiler():
    script = """
import json, rosenblatt as rb, scipy.sparse
X, y = rb.datasets.double_moon(40)
models = rb.Perceptron(penalty="l1", max_iter=3), rb.AveragedPerceptron(), rb.KernelPerceptron()
models += rb.PocketPerceptron(n_draws=50), rb.AveragedPerceptron().partial_fit(X, y)
found = [
    model.fit(rows, labels).decision_function(rows).sum()
    for model in models for rows, labels in ((X, y), (scipy.sparse.csr_array(X), [0, 1, 2, 3] * 10))
]
tagger = rb.SequencePerceptron().fit(["ab c", "c ab d"])
print(json.dumps([*found, rb.max_margin(X, y).margin, tagger.n_updates_]))
"""
    plain, compiled = (
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": setting}
        )
        for setting in "10"
    )
    assert json.loads(plain) == pytest.approx(json.loads(compiled))
