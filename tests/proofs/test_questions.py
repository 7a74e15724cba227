"""Joint separability, quasi-separation and the fewest errors, against exact brute force."""

import itertools
import pickle
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from public_data import table
from reading import run, run_json
from scipy import sparse
from sklearn.datasets import load_digits, load_iris

import rosenblatt as rb
from rosenblatt import check_separability, datasets, fewest_errors, quasi_separation
from rosenblatt._proofs import verdicts
from rosenblatt._proofs.inputs.points import Points
from rosenblatt._proofs.solvers import exact
from rosenblatt._proofs.solvers.enclosure import encloses

LAYOUTS = st.sampled_from([np.asarray, sparse.csr_array])


@st.composite
def degenerate(draw, classes=2, most=7):
    """Few values, so that rows repeat and lie on lines."""
    width = draw(st.integers(1, 2))
    row = st.tuples(
        st.lists(st.integers(-1, 2), min_size=width, max_size=width), st.integers(0, classes - 1)
    )
    rows = draw(st.lists(row, min_size=classes, max_size=most))
    return np.array([x for x, _ in rows]), np.array(
        [*range(classes), *(k for _, k in rows[classes:])]
    )


def is_feasible(strict, loose=()):
    """Whether some w has z·w > 0 on the strict rows and ≥ 0 on the loose, by Fourier–Motzkin."""
    rows = {
        (tuple(map(Fraction, z.tolist())), s) for own, s in ((strict, 1), (loose, 0)) for z in own
    }
    for _ in strict[0]:
        above, below = (
            [([x / abs(z[0]) for x in z[1:]], s) for z, s in rows if z[0] * t > 0] for t in (1, -1)
        )
        sums = {
            (tuple(map(sum, zip(a, b, strict=True))), s or t) for a, s in above for b, t in below
        }
        rows = {(z[1:], s) for z, s in rows if not z[0]} | sums
    return not any(s for _, s in rows)


@given(degenerate(classes=3, most=5), st.booleans(), LAYOUTS)
def test_joint_verdicts_equal_brute_force(problem, intercept, layout):
    X, y = problem
    blocks, rows = np.eye(3, dtype=int)[:, 1:], reference.hat(X, intercept).astype(int)
    kesler = [
        np.kron(blocks[k] - blocks[j], x)
        for x, k in zip(rows, y, strict=True)
        for j in {0, 1, 2} - {k}
    ]
    result = check_separability(layout(X), y, intercept, multi_class="joint")
    assert (result.separable, result.exact) == (is_feasible(kesler), True)
    assert result.verify(layout(X), y)
    if result.separable:
        assert ((X @ result.coef.T + result.intercept).argmax(axis=1) == y).all()
        assert not result.verify(X, np.roll(y, 1))
    else:
        assert not replace(result, rivals=y[result.witness]).verify(X, y)
        assert not replace(result, weights=tuple(2 * x for x in result.weights)).verify(X, y)


@given(degenerate(), st.booleans(), LAYOUTS, st.sampled_from([1, 0.1, 2.0**-600]))
def test_quasi_separation_equals_brute_force(problem, intercept, layout, scale):
    X, y = problem
    Z = reference.hat(X, intercept).astype(int) * (2 * y - 1)[:, None]
    perfect = [i for i, z in enumerate(Z) if is_feasible([z], Z)]
    result = quasi_separation(layout(X * scale), y, intercept)
    assert result.rows.tolist() == perfect and result.verify(layout(X * scale), y)
    assert result.kind == {0: "overlap", len(y): "complete"}.get(len(perfect), "quasi-complete")
    if perfect:
        assert not replace(result, kind="overlap", rows=np.arange(0)).verify(X * scale, y)
        assert not replace(result, rows=result.rows[1:]).verify(X * scale, y)
    if len(perfect) < len(y) and Z[[i not in perfect for i in range(len(y))]].any():
        assert not replace(result, witnesses=()).verify(X * scale, y)


@given(degenerate(most=8), st.booleans(), LAYOUTS)
def test_the_fewest_errors_equal_brute_force(problem, intercept, layout):
    X, y = problem
    Z = reference.hat(X, intercept).astype(int) * (2 * y - 1)[:, None]
    kept = (own for size in range(len(y), 0, -1) for own in itertools.combinations(Z, size))
    fewest = len(y) - len(next(filter(is_feasible, kept), ()))
    result = fewest_errors(layout(X), y, intercept)
    assert result.lower_bound <= result.n_errors == fewest and result.verify(layout(X), y)
    assert not replace(result, lower_bound=fewest + 1).verify(X, y)
    if fewest:
        assert not replace(result, rows=result.rows[1:]).verify(X, y)
        assert not replace(result, shares=tuple(2 * x for x in result.shares)).verify(X, y)
        moved = tuple(
            own._replace(rows=own.rows[1:], weights=own.weights[1:]) for own in result.witnesses
        )
        assert not replace(result, witnesses=moved).verify(X, y)


def test_known_answers():
    (X, y), (flowers, kinds) = load_digits(return_X_y=True), load_iris(return_X_y=True)
    joint = check_separability(X, y, multi_class="joint")
    assert joint.separable and joint.verify(X, y)
    assert check_separability(flowers, kinds, multi_class="joint").separable is False
    for problem in ((X, y == 9), (flowers, kinds == 2)):
        result = fewest_errors(*problem, time_limit=None)
        assert (result.n_errors, result.proven, result.verify(*problem)) == (1, True, True)


@pytest.mark.slow
def test_public_data(data):
    frame = pd.read_csv(data / "ionosphere.csv")
    result = quasi_separation(frame.iloc[:, :-1], frame.iloc[:, -1])
    assert result.rows.tolist() == np.flatnonzero(frame.iloc[:, 0] == 0).tolist()
    assert result.direction.keys() == {frame.columns[0], "intercept"}
    for name in ("pima", "haberman", "spambase"):
        assert quasi_separation(*table(data, name)).kind == "overlap"
    result = fewest_errors(*table(data, "voicepath"), time_limit=None)
    assert (result.n_errors, result.proven) == (19, True) and result.verify(
        *table(data, "voicepath")
    )


def test_every_threshold_function_of_four_inputs_has_small_whole_weights():
    X = np.array(list(itertools.product([0, 1], repeat=4)))
    dots = X @ np.array(list(itertools.product(range(-3, 4), repeat=4))).T
    functions = {tuple(own) for b in range(-9, 9) for own in (dots > b).T.tolist()}
    assert len(functions) == 1882  # OEIS A000609
    for y in functions:
        w, b = check_separability(X, y).certificate
        assert all(x.denominator == 1 and abs(x) <= 20 for x in (*w, b))


def test_a_verdict_is_readable_and_says_when_it_means_little():
    X, y = datasets.logic_gate("and")
    result = check_separability(pd.DataFrame(X, columns=["rain", "is cold"]), y)
    assert "2·rain + 2·[is cold] − 3 > 0" in str(result)
    assert (result.chance, result.within_precision) == (1, False)  # any one corner is separable
    assert result.margin == pytest.approx(8**-0.5)
    with pytest.warns(RuntimeWarning, match="rounding noise"):
        assert check_separability(*low_rank(300, 200, 20)).within_precision


def low_rank(rows, width, rank):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(rows, rank)) @ generator.normal(size=(rank, width))
    return X.astype(np.float32), generator.integers(2, size=rows)


@pytest.mark.parametrize("rank", [130, 20])
@pytest.mark.parametrize("intercept", [True, False])
def test_a_large_witness_is_exact(rank, intercept):
    X, y = low_rank(400, 130, rank)
    result = check_separability(X, y, intercept)
    assert (result.separable, result.exact) == (False, True)
    assert pickle.loads(pickle.dumps(result)).verify(X, y)


@given(st.integers(0, 10**6), st.sampled_from([0, 1e-16, 1e-13, 1e-3]))
def test_an_enclosure_never_claims_a_witness_that_is_not_one(seed, nudge):
    generator = np.random.default_rng(seed)
    X, y = generator.normal(size=(4, 2)), np.array([1, -1, -1, -1])
    X[0] = (X[1] + X[2]) / 2 + nudge * generator.normal(size=2)  # at the edge of their triangle
    meets = not reference.separable(X, y)
    proven = encloses(Points(X, y, True, False), np.arange(4), np.inf)
    assert proven == meets if nudge > 1e-4 else meets or not proven


def test_with_no_time_each_says_what_it_did_not_prove():
    X, y = low_rank(900, 100, 100)
    assert check_separability(X, y, time_limit=0).separable is None
    assert (
        check_separability(X, np.arange(900) % 3, time_limit=0, multi_class="joint").separable
        is None
    )
    assert quasi_separation(X, y, time_limit=0).kind is None
    result = fewest_errors(X, y, time_limit=0)
    assert not result.proven and result.verify(X, y)
    with pytest.raises(ArithmeticError, match="Undecided"):
        rb.max_margin(X, y, time_limit=0)


FILE = "size,is new,y\n1,0,a\n2,0,b\n3,0,a\n4,0,b\n2.5,1,b\n"


@pytest.mark.parametrize(
    "flag, text, figures, old, new",
    [
        (
            "--quasi",
            FILE,
            {"kind": "quasi-complete", "direction": {"is new": 1}},
            '"1": "1"',
            '"1": "-1"',
        ),
        ("--fewest-errors -o m", FILE, {"n_errors": 1, "proven": True}, 'bound": 1', 'bound": 2'),
        ("--joint -o m", "x,y\n1,10\n2,9\n3,2\n", {"separable": True}, '"10"', '"11"'),
        ("--joint", "x,y\n1,a\n2,b\n3,a\n4,c\n", {"separable": False}, '"1/', '"2/'),
    ],
)
def test_the_command_line_proves_and_verifies(flag, text, figures, old, new, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text(text)
    found = run_json(f"separable a.csv {flag} --certificate p.json --report r.html --lang zh")
    assert figures.items() <= found.items() and "线性可分吗" in Path("r.html").read_text("utf-8")
    if "-o" in flag:
        assert run_json("evaluate m a.csv")["accuracy"] == 1 - found.get("n_errors", 0) / 5
    assert run_json("separable a.csv --verify p.json")["verified"]
    Path("p.json").write_text(Path("p.json").read_text().replace(old, new))
    with pytest.raises(AssertionError):  # `run` refuses its exit code of 1
        run("separable a.csv --verify p.json")


@pytest.mark.parametrize("multi_class", [None, "joint"])
def test_a_ceiling_from_floats_verifies(multi_class, monkeypatch):
    for module, name in ((exact, "MOST_ENTRIES"), (exact, "MOST_ROWS"), (verdicts, "FEW_VALUES")):
        monkeypatch.setattr(module, name, 0)
    X, y = low_rank(90, 5, 5)[0], np.arange(90) % (3 if multi_class else 2)
    result = check_separability(X, y, multi_class=multi_class)
    assert not result.exact and 0 < result.margin_bound < 1e-11 and result.verify(X, y)
