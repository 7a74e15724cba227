"""Separability, margins and bounds."""

import itertools
import math
import pickle
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import clarabel
import numpy as np
import pytest
import reference
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from problems import noisy, problems
from public_data import table
from scipy import sparse
from sklearn import datasets as real

import rosenblatt as rb
from rosenblatt import InputError, check_separability, datasets, max_margin, novikoff_bound
from rosenblatt._proofs.inputs.points import Points
from rosenblatt._proofs.solvers import exact

grids = problems(most_classes=2, most_rows=7, most_features=3, reach=2)
layouts = st.sampled_from([np.asarray, np.float32, np.int64, sparse.csr_array])


def verdict(X, y, **options):
    """An exact, verified verdict."""
    result = check_separability(X, y, **options)
    assert result.exact
    assert result.verify(X, y)
    assert result.separable or len(result.witness) <= np.shape(X)[1] + 2
    return result.separable


@given(grids, st.booleans(), layouts)
def test_verdicts_equal_brute_force(problem, intercept, layout):
    X, y = problem
    assert verdict(layout(X), y, fit_intercept=intercept) is reference.separable(
        X, 2 * y - 1, intercept
    )


@given(
    grids,
    st.booleans(),
    st.lists(st.integers(-1060, 1000), min_size=3, max_size=3),
    st.sampled_from([np.asarray, sparse.csr_array]),
)
def test_powers_of_two_change_no_verdict(problem, intercept, powers, layout):
    X, y = problem
    scaled = layout(np.ldexp(X, powers[: X.shape[1]]))
    assert verdict(scaled, y, fit_intercept=intercept) is verdict(X, y, fit_intercept=intercept)


@given(grids, st.booleans(), st.sampled_from([0.1, 1 / 3, 1e-9]), st.sampled_from([0, 0.7, 1.7e9]))
def test_verdicts_where_rounding_decides(problem, intercept, scale, offset):
    X, y = problem[0] * scale + offset, problem[1]
    assert verdict(X, y, fit_intercept=intercept) is reference.separable(X, 2 * y - 1, intercept)


@given(grids, st.booleans())
def test_a_tampered_proof_fails(problem, intercept):
    X, y = problem
    result = check_separability(X, y, intercept)
    if result.separable:
        forged = [
            replace(result, certificate=result.certificate.scaled(Fraction(k))) for k in (-1, 0)
        ]
        assert not result.verify(X, np.append(1 - y[0], y[1:]))
        assert (np.sign(X @ result.coef + result.intercept) == 2 * y - 1).all()
    else:
        more = (result.weights[0] + Fraction(1, 10**30), *result.weights[1:])
        forged = [replace(result, weights=w) for w in (more, (0,) * len(more), None)]
        forged += [replace(result, witness=result.witness + len(X))]
        moved = X.copy()
        moved[result.witness[0], 0] += 2.0**-40
        assert not result.verify(moved, y)
    forged += [replace(result, separable=claim) for claim in (not result.separable, None)]
    assert not any(forgery.verify(X, y) for forgery in forged)


@pytest.mark.parametrize(("inputs", "count"), [(1, 4), (2, 14), (3, 104)])
def test_boolean_functions(inputs, count):
    X = np.array(list(itertools.product([0, 1], repeat=inputs)))
    assert sum(verdict(X, y) for y in itertools.product([0, 1], repeat=len(X))) == count


@pytest.mark.parametrize(
    ("X", "y", "expected"),
    [
        ([[1.7e9], [1.7e9 + 1]], [0, 1], True),
        ([[1e200], [2e200]], [0, 1], True),
        ([[0], [1e-10], [1]], [0, 1, 1], True),
        ([[0.9999999999999999], [1.0]], [0, 1], True),
        ([[-1.7e308], [0], [5e-324], [1.7e308]], [0, 0, 1, 1], True),
        ([[2**60], [2**60 + 1]], [0, 1], True),
        ([[Decimal("0.1")], [Decimal("0.1000000000000000000000001")]], [0, 1], True),
        ([[1, 2], [3, 1], [1, 2]], [0, 1, 1], False),
        ([[0, 0], [0, 0]], [0, 1], False),
        ([[5, 1, 2], [5, 2, 4], [5, 3, 6]], [0, 0, 1], True),
        ([[5, 1, 2], [5, 2, 4], [5, 3, 6]], [0, 1, 0], False),
        ([[0, 0], [2, 0], [1, -1], [1, 0], [0, 1], [2, 1]], [0, 0, 0, 1, 1, 1], False),
        ([[0, 0], [2, 0], [1, -1], [1, 1e-300], [0, 1], [2, 1]], [0, 0, 0, 1, 1, 1], True),
        ([[1], [2]], ["a", "a"], True),
    ],
)
def test_hard_cases(X, y, expected):
    assert verdict(X, y) is expected


@pytest.mark.parametrize("dtype", [float, np.float32])
def test_decimals_as_typed(dtype):
    X, y = np.array([[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], dtype), [1, 0, 1]
    assert (verdict(X, y), verdict(X, y, decimals=True)) == (True, False)


def test_one_class_without_an_intercept():
    assert verdict([[1], [2]], [1, 1], fit_intercept=False)
    assert not verdict([[1], [-2]], [1, 1], fit_intercept=False)


def test_known_answers():
    assert check_separability(*datasets.xor()).witness.tolist() == [0, 1, 2, 3]
    X, y = real.load_digits(return_X_y=True)
    assert [verdict(X, y == digit) for digit in (1, 3, 8, 9)] == [True, True, False, False]
    X, y = real.load_iris(return_X_y=True)
    assert not verdict(X[50:], y[50:])
    X, y = real.load_breast_cancer(return_X_y=True)
    assert verdict(X, y)
    found = novikoff_bound(X, y)
    assert (found.radius, found.margin) == pytest.approx((4974.70, 4.1371e-5), rel=1e-5)


def test_public_data(data):
    assert [
        verdict(*table(data, name)) for name in ("sonar", "ionosphere", "pima", "haberman")
    ] == [True, False, False, False]
    found = novikoff_bound(*table(data, "sonar"))
    assert (found.radius, found.margin) == pytest.approx((4.05347, 0.00107931), rel=1e-5)


@pytest.mark.parametrize("features", [20, 200])
@pytest.mark.slow
def test_a_column_that_is_a_rounded_sum(features):
    X, y = noisy(5 * features, features)
    X[:, 2], X[:, 3] = X[:, 0] + X[:, 1], 7
    assert not verdict(X, np.random.default_rng(0).permutation(y))


def test_classes_that_only_a_rounding_error_separates():
    X = noisy(400, 12)[0]
    X[:, 2] = X[:, 0] + X[:, 1]
    errors = np.array([float(Fraction(c) - Fraction(a) - Fraction(b)) for a, b, c in X[:, :3]])
    assert verdict(X[errors != 0], errors[errors != 0] > 0)


@pytest.mark.slow
def test_wide_and_tall():
    X, y = (
        sparse.random_array((200, 2**18), density=1e-4, format="csr", random_state=0),
        np.arange(200) % 2,
    )
    assert verdict(X, y)
    assert not verdict(sparse.vstack([X, X[:1]]), [*y, 1])
    X, y = datasets.separable(20_000, 5, margin=1e-5)
    assert verdict(X, y)
    assert max_margin(X, y).margin == pytest.approx(1e-5, rel=1e-7)


def test_a_ceiling_when_the_exact_solve_is_too_costly(monkeypatch):
    monkeypatch.setattr(exact, "MOST_ENTRIES", 0)
    monkeypatch.setattr(exact, "MOST_ROWS", 0)
    X, y = noisy()
    result = check_separability(X, y)
    assert (result.separable, result.exact) == (False, False)
    assert 0 < result.margin_bound < 1e-12
    assert result.verify(X, y)
    assert "proven only" in str(result)
    assert not replace(result, margin_bound=result.margin_bound / 2).verify(X, y)
    assert not replace(result, exact=True).verify(X, y)


def test_rows_that_hold_more_than_one_witness_still_give_one():
    x, y = [0, 1, 2, 3, 4], [1, -1, 1, -1, 1]
    near = np.array([0.15, 0.25, 0.2, 0.25, 0.15])
    points = Points([[value] for value in x], y, True, False)
    lam = exact.witness(points, np.arange(5), near, math.inf)
    assert sum(lam[i] * y[i] for i in lam) == sum(lam[i] * y[i] * x[i] for i in lam) == 0
    assert [float(lam[i] / sum(lam.values())) for i in range(5)] == pytest.approx(near)


def test_undecided_is_no_bool():
    X, y = datasets.separable(margin=0.25)
    result = check_separability(X, y, time_limit=0)
    assert (result.separable, result.exact) == (None, False)
    assert result.margin_bound >= 0.25
    with pytest.raises(TypeError, match=r"\.separable"):
        bool(result)


@pytest.mark.parametrize(
    ("X", "y", "cause"),
    [
        ([[np.nan], [1]], [0, 1], "NaN"),
        ([[1], [2], [3]], [0, 1, 2], "has 3"),
        ([[1], [2]], [0], "2 labels"),
        ([["a"], ["b"]], [0, 1], "real numbers"),
    ],
)
def test_bad_input(X, y, cause):
    with pytest.raises(InputError, match=cause):
        check_separability(X, y)


def test_the_books_margins():
    X, y = datasets.textbook()
    widest, found = max_margin(X, y), novikoff_bound(X, y)
    assert (*widest.coef, widest.intercept, *widest.support) == (0.5, 0.5, -2, 0, 2)
    assert widest.margin == pytest.approx(math.sqrt(2))
    assert found.bound == 117
    assert Fraction(found.radius) ** 2 >= 26 > Fraction(math.nextafter(found.radius, 0)) ** 2
    assert (
        Fraction(found.margin) ** 2
        <= Fraction(2, 9)
        < Fraction(math.nextafter(found.margin, 1)) ** 2
    )
    given_plane = novikoff_bound(X, y, coef=[2, 1], intercept=-5)
    assert (given_plane.alpha, given_plane.beta, given_plane.n_max) == (2, 26, 195)
    with pytest.raises(InputError, match="row 2"):
        novikoff_bound(X, y, coef=[1, 1])


@pytest.mark.parametrize("function", [max_margin, novikoff_bound])
def test_no_margin_without_separability(function):
    with pytest.raises(rb.NotSeparableError) as caught:
        function(*datasets.xor())
    assert pickle.loads(pickle.dumps(caught.value)).witness.tolist() == [0, 1, 2, 3]
    with pytest.raises(rb.NotSeparableError):
        function(*datasets.textbook(), fit_intercept=False)


def quadratic_program(X, y, fit_intercept):
    Z, options = reference.hat(X, fit_intercept) * y[:, None], clarabel.DefaultSettings()
    options.verbose, options.tol_gap_abs, options.tol_gap_rel, options.tol_feas = (
        False,
        1e-13,
        1e-13,
        1e-13,
    )
    P = sparse.diags([1.0] * X.shape[1] + [float(not fit_intercept)], format="csc")
    cones = [clarabel.NonnegativeConeT(len(y))]
    return np.array(
        clarabel.DefaultSolver(
            P, np.zeros(Z.shape[1]), sparse.csc_matrix(-Z), -np.ones(len(y)), cones, options
        )
        .solve()
        .x
    )


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("shape", [(30, 2), (400, 15), (25, 80)])
def test_max_margin_equals_a_qp_solver(shape, intercept, layout):
    X = np.random.default_rng(0).normal(size=shape) * np.linspace(1, 5, shape[1])
    y = np.where(X.sum(axis=1) > intercept, 1, -1)
    X += 3 * intercept
    widest, expected = max_margin(layout(X), y, intercept), quadratic_program(X, y, intercept)
    assert_allclose([*widest.coef, widest.intercept], expected, rtol=1e-6, atol=1e-7)
    assert_allclose((y * (X @ widest.coef + widest.intercept))[widest.support], 1)
    gamma = 1 / np.linalg.norm(quadratic_program(reference.hat(X, intercept), y, False))
    assert novikoff_bound(layout(X), y, intercept).margin == pytest.approx(gamma, rel=1e-6)


@given(grids, st.booleans(), st.integers(0, 99))
def test_updates_never_exceed_the_bound(problem, intercept, seed):
    assume(check_separability(*problem, intercept).separable)
    model = rb.Perceptron(random_state=seed, fit_intercept=intercept, max_iter=10**6).fit(*problem)
    assert model.converged_
    assert model.n_updates_ <= novikoff_bound(*problem, intercept).bound


def equals_brute_force(X, y, layout, intercept=True):
    """X is rows of Python integers, and y is ±1."""
    given, hats = layout(np.array(X, np.int64)), [[*row, int(intercept)] for row in X]
    norm = reference.least_squared_norm(hats, y, False)
    assert verdict(given, y, fit_intercept=intercept) is (norm is not None)
    if norm is None:
        for measure in (max_margin, novikoff_bound):
            with pytest.raises(rb.NotSeparableError):
                measure(given, y, intercept)
        return
    bound = norm * max(sum(x * x for x in row) for row in hats)
    assert novikoff_bound(given, y, intercept).bound == pytest.approx(float(bound), rel=1e-9)
    widest = reference.least_squared_norm(X, y, intercept) ** -0.5
    assert max_margin(given, y, intercept).margin == pytest.approx(widest, rel=1e-9, abs=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.slow
def test_offsets_and_mixed_scales_end_with_the_exact_answer(layout):
    generator = np.random.default_rng(0)
    for _ in range(4 * settings().max_examples):
        rows, width = generator.integers(2, 7), generator.integers(1, 4)
        offsets = generator.choice([0, 0, 10**6, 10**10, -(2**53), 2**60], width)
        scales = generator.choice([1, 1, 100, 10**7, 10**13, 10**14], width)
        if generator.random() < 0.3:
            offsets[:], scales[:] = offsets[0], 1
        X = generator.integers(-2, 3, (rows, width)) * scales + offsets
        y = generator.permutation([1, -1, *generator.choice([1, -1], rows - 2)])
        equals_brute_force(X.tolist(), y.tolist(), layout, generator.random() < 0.8)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[10**10 + x] for x in (0, 1, 0, 2, 2, 2)], [-1, 1, 1, 1, 1, 1]),
        (
            np.add([[1, 2, 2], [-1, 0, -2], [-2, 1, -2], [1, 2, -2], [1, -1, 2], [2, 0, 0]], 10**6),
            [-1, 1, 1, -1, 1, 1],
        ),
        (
            np.multiply(
                [[1, -2, 0], [-2, -2, 1], [2, -1, 1], [1, 1, -1], [2, -1, 0], [-1, 2, -1]],
                [10**13, 1, 100],
            ),
            [-1, 1, 1, -1, -1, 1],
        ),
    ],
)
def test_problems_on_which_floats_creep(X, y, layout):
    equals_brute_force(np.array(X).tolist(), y, layout)


def test_a_large_witness_is_verified_without_its_weights():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(700, 300)).astype(np.float32), generator.integers(2, size=700)
    result = rb.check_separability(X, y)
    late = vars(result)["weights"]
    assert result.verify(X, y) and late.weights is None
    flipped, moved = y.copy(), X.copy()
    flipped[result.witness[0]] ^= 1
    moved[:, 0] += 50 * y
    assert not result.verify(X, flipped) and not result.verify(moved, y)
