"""Every proof, and every check of one, is about the numbers that the user gave."""

from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rosenblatt as rb

CONTAINERS = {
    "lists": lambda a, b: [[x, y] for x, y in zip(a, b, strict=True)],
    "tuples of NumPy's scalars": lambda a, b: tuple(zip(np.array(a), np.float32(b), strict=True)),
    "objects": lambda a, b: np.array([a, b], object).T,
    "fractions": lambda a, b: [[Decimal(x), Fraction(y)] for x, y in zip(a, b, strict=True)],
    "pandas": lambda a, b: pd.DataFrame({"a": a, "b": b}),
    "pandas, nullable": lambda a, b: pd.DataFrame({"a": pd.array(a), "b": pd.array(b)}),
    "pandas, signed and not": lambda a, b: pd.DataFrame(
        {"a": np.array(a), "b": np.uint64([1] * len(a))}
    ),
    "polars": lambda a, b: pl.DataFrame({"a": a, "b": np.float32(b)}),
    "arrow": lambda a, b: pa.table({"a": a, "b": b}),
}


@pytest.mark.parametrize("container", CONTAINERS)
@given(
    st.sampled_from([0, 2**53, -(2**53) - 9, 1_700_000_000 * 10**9, 2**63 - 9]),
    st.lists(st.integers(0, 5), min_size=2, max_size=5, unique=True),
    st.integers(1, 2**5 - 2),
    st.booleans(),
)
def test_large_integers_beside_floats(container, base, offsets, labels, decimals):
    y = [labels >> k & 1 for k in range(len(offsets))]
    X = CONTAINERS[container]([base + x for x in offsets], [0.5] * len(y))
    in_order = [label for _, label in sorted(zip(offsets, y, strict=True))]
    is_separable = bool(np.count_nonzero(np.diff(in_order)) <= 1)
    result = rb.check_separability(X, y, decimals=decimals)
    assert (result.separable, result.exact, result.verify(X, y)) == (is_separable, True, True)
    if len(set(y)) == 2:
        assert (rb.quasi_separation(X, y).kind == "complete") == is_separable


@pytest.mark.parametrize("container", CONTAINERS)
def test_a_proof_about_the_rounded_numbers_does_not_verify(container):
    X, y = CONTAINERS[container]([2**53 + 1, 2**53], [0.5, 0.5]), [0, 1]
    false_proof = rb.check_separability(np.array([[2.0**53, 0.5]] * 2), y)
    assert false_proof.separable is False
    assert not replace(false_proof).verify(X, y)
    assert rb.max_margin(X, y).margin == pytest.approx(0.5)
    assert rb.fewest_errors(X, y).n_errors == 0


def test_a_narrow_float_beside_a_wide_one_means_its_own_decimal():
    X, y = pd.DataFrame({"a": np.float32([0.1, 0.2, 0.3]), "b": [0.9, 0.8, 0.7]}), [1, 0, 1]
    for rows in (X, list(zip(X["a"].to_numpy(), X["b"], strict=True))):
        result = rb.check_separability(rows, y, decimals=True)
        assert (result.separable, result.verify(rows, y)) == (False, True)


@pytest.mark.parametrize("function", [rb.max_margin, rb.novikoff_bound])
def test_margins_take_decimals(function):
    X, y = [[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [1, 0, 1]
    assert function(X, y).margin < 1e-15
    with pytest.raises(rb.NotSeparableError):
        function(X, y, decimals=True)


def test_chance_allows_for_the_sizes_of_the_classes():
    X = np.random.default_rng(0).normal(size=(100, 20))
    assert rb.check_separability(X, np.arange(100) < 2).chance == 1
    assert rb.check_separability(X, X[:, 0] > np.median(X[:, 0])).chance < 1e-7
