"""The conventions of other courses, and the rest of Haykin's chapter."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import rosenblatt as rb
from rosenblatt import InputError, Perceptron, PocketPerceptron, datasets, trace

BOOK = datasets.textbook()
TIES = ["update", "positive", "negative"]


def end_of(run):
    return [*run.steps[-1].coef, run.steps[-1].intercept]


def weights(model):
    return [*model.coef_[0], model.intercept_[0]]


def small_problem(seed, classes=2):
    X = np.random.default_rng(seed).integers(-2, 3, (7, 2))
    return X, np.resize([1, -1] if classes == 2 else range(classes), 7)


def by_hand(X, y, tie, visits):
    """The last weights, the pocket and its record."""
    rows, w = np.column_stack([X, np.ones(len(X))]), np.zeros(3)
    pocket, record = w, len(X)
    for i in visits:
        signs = np.where(rows @ w > 0 if tie == "negative" else rows @ w >= 0, 1, -1)
        if y[i] * (rows[i] @ w) <= 0 if tie == "update" else signs[i] != y[i]:
            w = w + y[i] * rows[i]
            signs = np.where(rows @ w > 0 if tie == "negative" else rows @ w >= 0, 1, -1)
            if (signs != y).sum() < record:
                pocket, record = w, (signs != y).sum()
    return w, pocket, record


def test_matlabs_example():
    X, y = [[2, 2], [1, -2], [-2, 2], [-1, 1]], [0, 1, 0, 1]
    model = Perceptron(tie="positive", shuffle=False).fit(X, y)
    assert (weights(model), model.n_updates_) == ([-2, -3, 1], 3)
    assert end_of(trace(model, X, y, decimals=True)) == [-2, -3, 1]


@pytest.mark.parametrize("tie", TIES)
@given(st.integers(0, 999))
def test_ties_equal_the_reference(tie, seed):
    X, y = small_problem(seed)
    last, pocket, record = by_hand(X, y, tie, np.arange(21) % 7)
    assert_array_equal(weights(Perceptron(tie=tie, shuffle=False, max_iter=3).fit(X, y)), last)
    model = PocketPerceptron(tie=tie, shuffle=False, n_draws=21).fit(X, y)
    assert (weights(model), model.n_errors_) == (list(pocket), record)
    for exact in (False, True):
        step = trace(model, X, y, decimals=exact).steps[-1]
        assert [*step.pocket_coef, step.pocket_intercept, step.pocket_errors] == [*pocket, record]
    assert model.set_params(refine=5).fit(X, y).n_errors_ <= record


@pytest.mark.parametrize("kind", [Perceptron, PocketPerceptron])
def test_a_negative_zero_is_saved_and_exported(kind, tmp_path):
    model = kind(tie="negative", fit_intercept=False).fit([[1], [-1]], ["up", "down"])
    rb.save(model, tmp_path / "m")
    rb.export(model, tmp_path / "m.py")
    exec((tmp_path / "m.py").read_text(), exported := {})
    for predictor in (model, rb.load(tmp_path / "m"), rb.load_predictor(tmp_path / "m")):
        assert predictor.predict([[0]]).tolist() == [exported["predict"]([0])] == ["down"]


def test_a_tie_needs_the_plain_rule():
    for settings in ({"margin": 1}, {"multi_class": "joint"}):
        with pytest.raises(InputError, match="tie="):
            Perceptron(tie="positive", **settings).fit(*BOOK)


def test_each_mistake_is_as_likely_as_another():
    X, y = [[1], [2], [3], [4], [5], [-1]], [1, -1, -1, 1, -1, -1]
    runs = (
        trace(Perceptron(shuffle="mistakes", random_state=seed), X, y, None, 1, coef_init=[1])
        for seed in range(600)
    )
    firsts = Counter(run.steps[0].index for run in runs)
    assert set(firsts) == {1, 2, 4} and min(firsts.values()) > 165


@given(st.integers(0, 999))
def test_random_mistakes_converge_as_their_trace_does(seed):
    X, y = datasets.separable(6, margin=0.3, random_state=seed)
    model = Perceptron(shuffle="mistakes", random_state=seed).fit(X, y)
    assert model.converged_ and model.score(X, y) == 1
    for exact in (False, True):
        traced = trace(model, X, y, decimals=exact)
        assert (traced.converged, len(traced)) == (True, model.n_updates_)
        assert_allclose(np.array(end_of(traced), float), weights(model), atol=1e-12)


def test_pocket_makes_an_update_on_each_random_mistake():
    model = PocketPerceptron(shuffle="mistakes", n_draws=50).fit(*datasets.xor())
    assert model.n_updates_ == len(trace(model, *datasets.xor(), decimals=True)) == 50


def test_the_batch_perceptron_on_the_books_example():
    for exact in (False, True):
        traced = trace(rb.BatchPerceptron(), *BOOK, decimals=exact)
        first = traced.steps[0]
        assert ([*first.coef, first.intercept], first.rows) == ([6, 5, 1], (0, 1, 2))
        assert (len(traced), end_of(traced), traced.converged) == (12, [3, 1, -7], True)
    assert "x1, x2, x3" in str(traced) and "$x_{1}, x_{2}, x_{3}$" in traced.to_latex()
    model = rb.BatchPerceptron(eta0=0.1).fit(sparse.csr_array(BOOK[0]), BOOK[1])
    assert (model.n_updates_, model.converged_) == (12, True)
    assert_allclose(weights(model), [0.3, 0.1, -0.7])
    assert trace(rb.BatchPerceptron(), *datasets.xor()).cycle == 1


@given(st.integers(0, 999))
def test_batch_steps_beyond_two_classes(seed):
    X, y = small_problem(seed, 3)
    model = rb.BatchPerceptron(max_iter=4).fit(X, y)
    for k in range(3):
        signed, w = np.column_stack([X, np.ones(7)]) * np.where(y == k, 1, -1)[:, None], np.zeros(3)
        for _ in range(4):
            w += signed[signed @ w <= 0].sum(axis=0)
        assert_array_equal([*model.coef_[k], model.intercept_[k]], w)
    if not (traced := trace(model, X, y, decimals=True)).cycle:
        assert_array_equal(traced.steps[-1].coef, model.coef_)


@parametrize_with_checks([rb.BatchPerceptron(max_iter=200)])
def test_the_batch_perceptron_is_an_estimator(estimator, check):
    check(estimator)


def test_least_mean_squares():
    X, y = datasets.two_gaussians(200)
    model = rb.ErrorCorrectionPerceptron(activation="linear", eta0=0.0005, max_iter=300).fit(X, y)
    least = np.linalg.lstsq(np.column_stack([X, np.ones(200)]), y)[0]
    assert_allclose(weights(model), least, atol=0.01)
    model.set_params(eta0=Fraction(1, 10), shuffle=False, max_iter=1)
    second = trace(model, *BOOK).steps[1]  # v = 2.2 on x2, so the error is −1.2
    assert [*second.coef, second.intercept] == [Fraction(n, 100) for n in (-18, -6, -2)]


def test_bayes_with_priors_and_costs():
    plain, skewed = datasets.bayes_classifier(), datasets.bayes_classifier(priors=(0.8, 0.2))
    assert_array_equal(skewed.coef, plain.coef)
    assert skewed.intercept == pytest.approx(plain.intercept - np.log(4))
    assert datasets.bayes_classifier(priors=(0.8, 0.2), costs=(1, 4)).intercept == pytest.approx(0)
    X, y = datasets.two_gaussians(200_000)
    wrong = skewed.predict(X) != y
    assert 0.8 * wrong[y < 0].mean() + 0.2 * wrong[y > 0].mean() == pytest.approx(
        skewed.error, 0.02
    )
    for bad in ([[1, 2], [0, 1]], [[1, 2], [2, 1]], [[1, 1], [1, 1]], [[1]]):
        with pytest.raises(InputError, match="covariance"):
            datasets.bayes_classifier(covariance=bad)
    with pytest.raises(InputError, match="sum to 1"):
        datasets.bayes_classifier(priors=(0.5, 0.6))


def test_naming_the_classes(tmp_path):
    assert end_of(
        trace(Perceptron(shuffle=False), BOOK[0], ["正例"] * 2 + ["负例"], positive="正例")
    ) == [1, 1, -3]
    (book := tmp_path / "a.csv").write_text("a,b,y\n3,3,正例\n4,3,正例\n1,1,负例\n")
    assert run_json("trace --positive 正例", book)["steps"][-1]["coef"] == [1, 1]
    with pytest.raises(InputError, match="not among"):
        run("trace --positive 正", book)
    start = [[2, 0], [0, 1], [0, 0]]
    joint = Perceptron(multi_class="joint", fit_intercept=False, max_updates=1)
    one = trace(joint, [[1, 1]], ["tech"], coef_init=start, classes=["sport", "politics", "tech"])
    assert one.steps[0].coef.tolist() == [[1, -1], [0, 1], [1, 1]]
    (tmp_path / "b.csv").write_text("a,b,y\n1,1,tech\n")
    flags = "trace --multi-class joint --coef-init 2,0;0,1;0,0 --classes sport,politics,tech"
    assert run_json(flags, tmp_path / "b.csv")["steps"][0]["coef"] == [[1, -1], [0, 1], [1, 1]]


def test_a_listed_order_can_repeat(tmp_path):
    X, y = BOOK
    repeated = trace(Perceptron(), X, y, [2, 1, 0], repeat=True)
    assert repeated.converged
    assert end_of(repeated) == weights(Perceptron(shuffle=False).fit(X[::-1], y[::-1]))
    assert trace(Perceptron(), X, y, [0], repeat=True).stop_reason == "order"
    assert trace(Perceptron(), *datasets.xor(), [0, 1, 2, 3], repeat=True).cycle == 4
    run("sample textbook -o", book := tmp_path / "a.csv")
    assert run_json("trace --order 3,2,1 --repeat", book)["updates"] == len(repeated)
    assert run_json("trace --shuffle mistakes", book)["converged"]
    assert run_json("trace --algorithm batch", book)["steps"][0]["rows"] == [0, 1, 2]
    for style in ("--report", "--animate"):
        run(
            f"trace --algorithm batch {style}",
            tmp_path / ("a.gif" if "an" in style else "a.html"),
            book,
        )
