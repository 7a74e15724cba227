"""`partial_fit`, stopping, and arrays that peers get wrong."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import EVERY, ONLINE, noisy, problems, weights_of
from scipy import sparse
from sklearn.base import clone

import rosenblatt as rb
from rosenblatt import InputError

layouts = st.sampled_from([np.asarray, sparse.csr_array])


@pytest.mark.parametrize("estimator", ONLINE, ids=repr)
@given(problems(), st.lists(st.tuples(st.integers(1, 6), layouts), min_size=20, max_size=20))
def test_any_batches_equal_one_fit(estimator, problem, batches):
    X, y = problem
    whole = clone(estimator).set_params(shuffle=False, max_iter=1).fit(X, y)
    parts, done = clone(whole), 0
    for size, layout in batches:
        if done < len(y):
            rows = slice(done, done := done + size)
            parts.partial_fit(
                layout(X[rows]), y[rows], classes=None if rows.start else np.unique(y)
            )
    assert_allclose(parts.decision_function(X), whole.decision_function(X), atol=1e-9)
    assert (parts.n_updates_, parts.stop_reason_, parts.converged_) == (
        whole.n_updates_,
        "partial_fit",
        False,
    )


def test_three_calls_equal_three_epochs():
    X, y = [[1], [2], [3]], [0, 1, 2]
    model = rb.AveragedPerceptron(shuffle=False, max_iter=3)
    calls = clone(model).partial_fit(X, y).partial_fit(X, y).partial_fit(X, y)
    assert_array_equal(weights_of(calls), weights_of(model.fit(X, y)))


@pytest.mark.parametrize("form", [rb.Perceptron, rb.AveragedPerceptron])
def test_late_classes(form):
    model = form().partial_fit([[1, 0]], ["m"])
    assert model.predict([[1, 0], [-9, 0]]).tolist() == ["m", "m"]
    alone = weights_of(model)[0]
    model.partial_fit([[0, 0]], ["apple"], sample_weight=[0])
    assert model.classes_.tolist() == ["apple", "m"]
    assert_array_equal(weights_of(model), [-alone])
    model.partial_fit([[0, 0]], ["kiwi"], sample_weight=[0])
    assert_array_equal(weights_of(model), [alone, 0 * alone, -alone])
    model.partial_fit([[0, 0]], ["a"], sample_weight=[0])
    assert model.classes_.tolist() == ["a", "apple", "kiwi", "m"]
    assert_array_equal(weights_of(model), [0 * alone, alone, 0 * alone, -alone])
    with pytest.raises(InputError, match="same type"):
        model.partial_fit([[0, 0]], [1])


@pytest.mark.parametrize(
    "estimator",
    [
        rb.VotedPerceptron(),
        rb.KernelPerceptron(),
        rb.ErrorCorrectionPerceptron(activation="relu", eta0=0.1),
    ],
    ids=repr,
)
def test_other_estimators_learn_late_classes(estimator):
    X, y = np.eye(3), np.array(["c", "a", "b"])
    model = clone(estimator).partial_fit(X[:1], y[:1]).partial_fit(X[:2], y[:2])
    for _ in range(60):
        model.partial_fit(X, y)
    assert_array_equal(model.predict(X), y)


def test_small_data_is_not_cut_short():
    model = rb.Perceptron().fit([[10], [11]], [0, 1])
    assert (model.converged_, model.score([[10], [11]], [0, 1])) == (True, 1)


def test_auto_stops_large_data_at_any_scale():
    X, y = noisy(12_000)
    models = [rb.Perceptron(fit_intercept=False).fit(X * 2.0**power, y) for power in (-30, 0, 30)]
    assert len({(model.stop_reason_, model.n_iter_, model.converged_) for model in models}) == 1
    assert models[0].stop_reason_ == "tol"
    assert models[0].n_iter_ < 30


@pytest.mark.filterwarnings("error")
def test_a_penalty_runs_on_past_a_clean_pass():
    model = rb.Perceptron(penalty="l2", max_iter=40).fit(*rb.datasets.textbook())
    assert (model.n_iter_, model.stop_reason_, model.converged_) == (40, "max_iter", True)


@pytest.mark.parametrize("estimator", EVERY, ids=repr)
@given(problems(most_rows=6))
def test_convergence_is_never_claimed_falsely(estimator, problem):
    model = clone(estimator).fit(*problem)
    assert not model.converged_ or model.score(*problem) == 1
    assert model.converged_ or model.stop_reason_ != "converged"
    assert {len(values) for values in model.history_.values()} == {model.n_iter_}
    assert model.history_["updates"].sum() == model.n_updates_


def test_every_sparse_form_trains_like_dense():
    X, y = np.array([[1.0], [2.0]]), [0, 1]
    wide = sparse.csr_array(X)
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    twice = sparse.csr_array(([1.0, 1.5, 0.5], [0, 0, 0], [0, 1, 3]), shape=(2, 1))
    forms = [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.lil_array]
    expected = weights_of(rb.AveragedPerceptron().fit(X, y))
    for rows in (wide, twice, sparse.csr_array(X.astype(int)), *(form(X) for form in forms)):
        assert_array_equal(weights_of(rb.AveragedPerceptron().fit(rows, y)), expected)
    assert twice.nnz == 3


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("index", [-1, 2, 10**9])
def test_an_index_out_of_bounds(form, index):
    X = form(np.eye(2))
    model = rb.Perceptron().partial_fit(X, [0, 1])
    X.indices[1] = index
    for call in (
        model.fit,
        model.partial_fit,
        lambda X, y: model.predict(X),
        rb.check_separability,
    ):
        with pytest.raises(InputError, match="outside its shape"):
            call(X, [0, 1])


@pytest.mark.parametrize("estimator", ONLINE, ids=repr)
def test_goes_on_across_types_zero_weights_and_read_only_memory(estimator):
    X, y = noisy(40, 3)
    model = clone(estimator).partial_fit(X.astype(np.float32), y).partial_fit(X, y)
    before = model.n_updates_
    assert model.partial_fit(X, y, sample_weight=np.zeros(40)).n_updates_ == before
    buffers = []
    frozen = pickle.dumps(model, protocol=5, buffer_callback=buffers.append)
    frozen = pickle.loads(frozen, buffers=[bytes(buffer.raw()) for buffer in buffers])
    scores = [m.partial_fit(X.astype(np.float32), y).decision_function(X) for m in (model, frozen)]
    assert_allclose(*scores)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "dtype", "cause"),
    [
        (np.nan, float, "NaN in row 30"),
        (-np.inf, float, "infinity in row 30"),
        (1e200, float, "overflow"),
        (1e20, np.float32, "overflow"),
    ],
)
@pytest.mark.parametrize("form", [rb.Perceptron, rb.AveragedPerceptron, rb.VotedPerceptron])
def test_a_failed_call_leaves_the_model_as_it_was(form, value, dtype, cause, layout):
    X, y = noisy(40, 3)
    X = np.pad(X, [(0, 0), (0, 200)]).astype(dtype)
    model, twin = (form().partial_fit(layout(X), y) for _ in range(2))
    bad, labels = X.copy(), y.copy()
    bad[30:32], bad[30:32, 0], labels[30:32] = 0, value, [0, 1]
    for call in (model.partial_fit, model.fit, lambda X, y: model.partial_fit(X, y + 1)):
        with pytest.raises(InputError, match=cause):
            call(layout(bad), labels)
    with pytest.raises(InputError, match="negative"):
        model.partial_fit(layout(X), y, sample_weight=-np.ones(40))
    assert_array_equal(*(m.partial_fit(layout(X), y).decision_function(X) for m in (model, twin)))


@pytest.mark.parametrize(
    "estimator",
    [
        rb.DualPerceptron(),
        rb.PocketPerceptron(),
        rb.KernelPerceptron(kernel="poly", gamma=1),
        rb.ErrorCorrectionPerceptron(),
    ],
    ids=repr,
)
def test_overflow_in_the_other_estimators(estimator):
    with pytest.raises(InputError, match="overflow"):
        estimator.fit([[1e200], [-1e200], [3e200]], [1, 0, 0])
    assert not hasattr(estimator, "n_features_in_")


def test_a_changed_setting_reaches_the_next_call():
    model = rb.Perceptron(fit_intercept=False).partial_fit(np.eye(2)[:1], [1], classes=[0, 1])
    model.eta0 = 0.25
    assert model.partial_fit(np.eye(2)[1:], [1]).coef_.tolist() == [[1, 0.25]]
    with pytest.raises(InputError, match="eta0 must be"):
        model.set_params(eta0=-1).partial_fit(np.eye(2), [0, 1])


def test_a_few_sparse_rows_score_like_many():
    X = sparse.random_array((200, 5000), density=0.002, format="csr", random_state=0)
    model = rb.AveragedPerceptron().fit(X, np.arange(200) % 3)
    assert_array_equal(model.decision_function(X[:2]), model.decision_function(X)[:2])


@pytest.mark.parametrize("layout", [np.asarray, np.float32, sparse.csr_array])
def test_the_rows_are_not_copied(layout):
    X, y = rb.datasets.separable(5000, 200, margin=2)
    X = layout(X)
    rb.Perceptron().fit(X, y)
    tracemalloc.start()
    assert rb.Perceptron().fit(X, y).converged_
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5000 * 200


@pytest.mark.parametrize("in_a_table", [False, True])
def test_class_weights_that_are_edited_in_place_take_effect(in_a_table):
    def weights_after(edit):
        estimator = rb.Perceptron(class_weight={0: 1, 1: 1}, shuffle=False)
        model = rb.TableModel(estimator, scale=False) if in_a_table else estimator
        model.partial_fit(np.eye(2), [0, 1]).partial_fit(np.eye(2), [0, 1])
        edit(estimator)
        model.partial_fit(np.eye(2), [1, 0])
        return model.decision_function(np.eye(2)).tolist()

    in_place = weights_after(lambda estimator: estimator.class_weight.update({1: 5}))
    assigned = weights_after(lambda estimator: estimator.set_params(class_weight={0: 1, 1: 5}))
    assert in_place == assigned != weights_after(lambda estimator: None)
