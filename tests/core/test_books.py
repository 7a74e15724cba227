"""The two books' own numbers, and traces of them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import noisy, problems, weights_of
from sklearn.exceptions import ConvergenceWarning

import rosenblatt as rb
from rosenblatt import InputError, datasets

X, Y = datasets.textbook()
TABLE = [  # row, w, b, α
    (1, [3, 3], 1, [1, 0, 0]),
    (3, [2, 2], 0, [1, 0, 1]),
    (3, [1, 1], -1, [1, 0, 2]),
    (3, [0, 0], -2, [1, 0, 3]),
    (1, [3, 3], -1, [2, 0, 3]),
    (3, [2, 2], -2, [2, 0, 4]),
    (3, [1, 1], -3, [2, 0, 5]),
]


@pytest.mark.parametrize("eta", [1, 0.1])
@pytest.mark.parametrize("form", [rb.Perceptron, rb.DualPerceptron])
def test_both_tables(form, eta):
    estimator = form(shuffle=False, eta0=eta)
    run = rb.trace(estimator, X, Y)
    assert run.converged
    assert not hasattr(estimator, "classes_")
    for step, (row, w, b, alpha) in zip(run.steps, TABLE, strict=True):
        assert (step.index + 1, step.intercept) == (row, b * eta)
        assert_array_equal(step.coef, np.multiply(w, eta))
        if form is rb.DualPerceptron:
            assert_array_equal(step.alpha, np.multiply(alpha, eta))
    estimator.fit(X, Y)
    assert_array_equal(weights_of(estimator), np.multiply([[1, 1, -3]], eta))
    assert (estimator.n_updates_, estimator.n_iter_, estimator.stop_reason_) == (7, 6, "converged")
    assert estimator.history_["updates"].tolist() == [2, 1, 1, 2, 1, 0]


@pytest.mark.parametrize("form", [rb.Perceptron, rb.DualPerceptron, rb.VotedPerceptron])
def test_the_second_order(form):
    order = [0, 2, 2, 2, 1, 2, 2, 2, 0, 2, 2]
    run = rb.trace(form(), X, Y, order=order)
    assert [step.index for step in run.steps] == order
    assert (*run.steps[-1].coef, run.steps[-1].intercept) == (2, 1, -5)


def test_gram_matrix_loss_and_distance():
    assert rb.gram_matrix(X).tolist() == [[18, 21, 6], [21, 25, 7], [6, 7, 2]]
    model = rb.Perceptron(shuffle=False).fit(X, Y)
    assert rb.perceptron_loss(model, X, Y) == 0
    assert rb.perceptron_loss(model, X, -Y) == 3 + 4 + 1
    assert_allclose(model.distance(X), np.array([3, 4, -1]) / 2**0.5)
    model.coef_ = [[0, 0]]
    with pytest.raises(InputError, match="w = 0"):
        model.distance(X)


@pytest.mark.parametrize(("scheme", "loss"), [("ovr", 3 + 2), ("joint", 3 + 2)])
def test_loss_of_three_classes(scheme, loss):
    model = rb.Perceptron(multi_class=scheme).fit(np.eye(3), [0, 1, 2])
    model.coef_, model.intercept_ = np.eye(3), np.zeros(3)
    assert rb.perceptron_loss(model, [[-3, 2, -1]], [0]) == loss
    assert rb.perceptron_loss(model, [[3, 2, -1]], [0]) == (2 if scheme == "ovr" else 0)


@given(problems(most_classes=2), st.sampled_from([rb.Perceptron, rb.DualPerceptron]))
def test_eta_only_scales(problem, form):
    unit, tenth = (form(eta0=eta, max_iter=9).fit(*problem) for eta in (1, 0.1))
    assert_array_equal(unit.history_["updates"], tenth.history_["updates"])
    assert_array_equal(unit.predict(problem[0]), tenth.predict(problem[0]))


def test_li_hang_calls_zero_positive_and_updates_on_it():
    for form in (rb.Perceptron, rb.DualPerceptron):
        assert form(shuffle=False).fit(X, Y).predict([[1, 2], [2, 1]]).tolist() == [1, 1]
        assert form(shuffle=False).fit(X, Y).predict(np.array([[1.0, 2.0]])) == 1
        assert [len(rb.trace(form(), X, Y, order=[i])) for i in (0, 2)] == [1, 1]
    assert [len(rb.trace(rb.PocketPerceptron(), X, Y, order=[i])) for i in (0, 2)] == [0, 1]


def test_haykin_calls_zero_negative_and_leaves_it():
    neuron = rb.ErrorCorrectionPerceptron(rule="fixed")
    assert [len(rb.trace(neuron, X, Y, order=[i])) for i in (0, 2)] == [1, 0]
    neuron.fit(X, Y, coef_init=[1, 1], intercept_init=-2)
    assert (neuron.n_updates_, neuron.converged_) == (0, True)
    assert neuron.predict(X[2:]) == neuron.predict(X)[2] == -1


@given(problems(most_classes=2), st.sampled_from([1, 0.1, 1 / 3]), st.integers(-300, 300))
def test_one_absolute_correction_puts_its_row_right(problem, scale, start):
    rows, y = problem[0] * scale, problem[1]
    neuron = rb.ErrorCorrectionPerceptron(rule="absolute", max_iter=4)
    run = rb.trace(neuron, rows, y, coef_init=np.full(rows.shape[1], start * scale))
    for step in run.steps:
        assert run.y[step.index] * (rows[step.index] @ step.coef + step.intercept) > 0
        assert step.change == round(step.change)


@pytest.mark.parametrize("form", [rb.Perceptron, rb.DualPerceptron, rb.ErrorCorrectionPerceptron])
def test_xor_warns(form):
    with pytest.warns(ConvergenceWarning, match="check_separability"):
        model = form().fit(*datasets.xor())
    assert (model.converged_, model.stop_reason_) == (False, "max_iter")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model",
    [
        rb.AveragedPerceptron(),
        rb.VotedPerceptron(),
        rb.PocketPerceptron(refine=20),
        rb.ErrorCorrectionPerceptron(activation="tanh"),
    ],
    ids=repr,
)
def test_xor_uses_up_a_budget(model):
    assert (model.fit(*datasets.xor()).converged_, model.stop_reason_) == (False, "budget")


def test_xor_is_solved_by_the_square():
    model = rb.DualPerceptron(kernel="poly", degree=2).fit(*datasets.xor())
    assert model.converged_
    assert model.score(*datasets.xor()) == 1
    assert not hasattr(model, "coef_")
    own = rb.DualPerceptron(kernel=lambda A, B: (A @ B.T + 1) ** 2).fit(*datasets.xor())
    assert own.converged_


@pytest.mark.parametrize(
    "model", [rb.AveragedPerceptron(), rb.KernelPerceptron(), rb.PocketPerceptron()], ids=repr
)
def test_the_defaults_learn_the_books_example(model):
    assert model.fit(X, Y).score(X, Y) == 1


def test_double_moon():
    def error(form, distance):
        scores = [
            form(max_iter=50, random_state=seed)
            .fit(*datasets.double_moon(1000, distance=distance, random_state=seed))
            .score(*datasets.double_moon(2000, distance=distance, random_state=100 + seed))
            for seed in range(20)
        ]
        return 1 - np.median(scores)

    assert error(rb.ErrorCorrectionPerceptron, 1) == 0
    assert 0.10 < error(rb.ErrorCorrectionPerceptron, -4) < 0.135
    assert 0.09 < error(rb.AveragedPerceptron, -4) < 0.11


def test_averaging_comes_close_to_bayes():
    shape = {"means": [[0, 0], [2, 1]], "covariance": [[2, 0.8], [0.8, 1]]}
    bayes, test = (
        datasets.bayes_classifier(**shape),
        datasets.two_gaussians(50_000, random_state=1, **shape),
    )
    assert (bayes.predict(test[0]) != test[1]).mean() == pytest.approx(bayes.error, abs=0.005)
    model = rb.AveragedPerceptron().fit(*datasets.two_gaussians(2000, **shape))
    assert 1 - model.score(*test) == pytest.approx(bayes.error, abs=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "fixed", "activation": "tanh"},
        {"rule": "absolute", "activation": "relu"},
        {"rule": "absolute", "learning_rate": "annealed"},
        {"rule": "absolute", "eta0": 0.5},
        {"learning_rate": lambda n: 3 - n},
        {"learning_rate": [1, 0]},
    ],
)
def test_combinations_with_no_meaning(options):
    with pytest.raises(InputError, match=r"rule=|learning_rate"):
        rb.ErrorCorrectionPerceptron(**options).fit(X, Y)


def test_relu_diverges_loudly():
    rows, y = noisy()
    with pytest.raises(InputError, match="diverged"):
        rb.ErrorCorrectionPerceptron(activation="relu", eta0=50).fit(1e4 * rows, y)


def test_probabilities():
    rows, y = noisy()
    for activation, phi in (
        ("sigmoid", lambda v: 1 / (1 + np.exp(-v))),
        ("tanh", lambda v: (1 + np.tanh(v)) / 2),
    ):
        model = rb.ErrorCorrectionPerceptron(activation=activation, max_iter=5).fit(rows, y)
        assert_allclose(model.predict_proba(rows)[:, 1], phi(model.decision_function(rows)))
    assert not hasattr(rb.ErrorCorrectionPerceptron(), "predict_proba")


@pytest.mark.parametrize(
    "model",
    [
        rb.Perceptron(max_iter=3, penalty="l1", init="random"),
        rb.ErrorCorrectionPerceptron(activation="relu", max_iter=2),
        rb.DualPerceptron(max_iter=3, eta0=0.1),
    ],
    ids=repr,
)
def test_a_trace_has_the_updates_of_fit(model):
    rows, y = noisy(40, 3)
    last = (run := rb.trace(model, rows, y)).steps[-1]
    assert len(run) == model.fit(rows, y).n_updates_
    assert_allclose([*last.coef, last.intercept], weights_of(model)[0], atol=5e-3)
    assert last.loss == pytest.approx(rb.perceptron_loss(model, rows, y), rel=1e-2)
    assert last.errors == (model.predict(rows) != y).sum()


def test_traces_of_pocket_and_of_a_kernel():
    rows, y = noisy(40, 3)
    model = rb.PocketPerceptron(n_draws=300).fit(rows, y)
    last = rb.trace(model, rows, y).steps[-1]
    assert [*last.pocket_coef, last.pocket_intercept, last.pocket_errors] == [
        *weights_of(model)[0],
        model.n_errors_,
    ]
    model = rb.DualPerceptron(kernel="rbf", max_iter=3).fit(rows, y)
    run = rb.trace(model, rows, y)
    assert_allclose(run.decision_function(rows, run.steps[-1]), model.decision_function(rows))


def test_a_trace_that_is_cut_short_says_so_in_every_form():
    assert not rb.trace(rb.Perceptron(shuffle=False), X, Y, max_steps=7).truncated
    run = rb.trace(rb.Perceptron(shuffle=False), X, Y, max_steps=3)
    assert (len(run), run.truncated, run.converged) == (3, True, False)
    for text in (str(run), run.to_markdown(), run.to_latex(), run._repr_html_()):
        assert "Cut short" in text
    *_, last = csv.DictReader(io.StringIO(run.to_csv()))
    assert (last["row"], last["w1"], last["b"], last["stop_reason"]) == (
        "x3",
        "1.0",
        "-1.0",
        "max_steps",
    )
    assert "| 2 | x3 | (2, 2) | 0 | 4 | 1 |" in run.to_markdown()
    assert r"2 & $x_{3}$ & $(2, 2)$ & $0$ & $4$ & $1$ \\" in run.to_latex()


def test_labels_stay_text():
    run = rb.trace(rb.Perceptron(), X, ["<i>\x1b[2J", "<i>\x1b[2J", r"\input{a}_$"])
    assert "\x1b" not in str(run)
    assert "<i>" not in run._repr_html_() + run.to_markdown()
    assert r"\textbackslash{}input\{a\}\_\$" in run.to_latex()
