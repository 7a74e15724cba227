"""Every fast path against its slow, obvious version."""

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from problems import noisy, problems, weights_of
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels

import rosenblatt as rb
from rosenblatt._core.training import dual, engine, pocket

layouts = st.sampled_from([np.asarray, np.float32, sparse.csr_array, np.asfortranarray])
margins = st.sampled_from([0, 2.5, "auto"])
schemes = st.sampled_from(["ovr", "joint"])
epochs = st.integers(1, 5)


@given(
    problems(),
    layouts,
    epochs,
    st.sampled_from([0, 2.5]),
    schemes,
    st.booleans(),
    st.sampled_from([1, 0.5]),
)
def test_primal(problem, layout, epochs, margin, scheme, intercept, eta):
    X, y = problem
    weights = np.arange(1, len(y) + 1) % 3
    model = rb.Perceptron(
        shuffle=False,
        max_iter=epochs,
        margin=margin,
        multi_class=scheme,
        fit_intercept=intercept,
        eta0=eta,
    )
    expected = reference.path(
        X,
        y,
        epochs,
        eta=eta,
        margin=margin,
        joint=scheme == "joint",
        fit_intercept=intercept,
        weights=weights,
    )
    assert_array_equal(weights_of(model.fit(layout(X), y, sample_weight=weights)), expected[-1])


@given(problems(), layouts, epochs, margins, schemes)
def test_averaged(problem, layout, epochs, margin, scheme):
    X, y = problem
    model = rb.AveragedPerceptron(shuffle=False, max_iter=epochs, margin=margin, multi_class=scheme)
    expected = reference.path(X, y, epochs, margin=margin, joint=scheme == "joint").mean(axis=0)
    assert_allclose(weights_of(model.fit(layout(X), y)), expected, atol=1e-5)
    assert (model.n_iter_, model.stop_reason_) == (epochs, "budget")


@given(problems(), layouts, epochs)
def test_voted(problem, layout, epochs):
    X, y = problem
    model = rb.VotedPerceptron(shuffle=False, max_iter=epochs).fit(layout(X), y)
    scores = model.decision_function(layout(X)).reshape(len(X), -1)
    assert_allclose(scores, reference.votes(X, y, epochs, X), atol=1e-12)


def test_voted_beyond_one_block_of_updates():
    X, y = noisy(900)
    X = np.round(3 * X)
    model = rb.VotedPerceptron(shuffle=False).fit(X, y)
    assert model.n_updates_ > 1024
    assert_allclose(model.decision_function(X), reference.votes(X, y, 10, X)[:, 0], atol=1e-12)


@given(problems(), layouts, epochs, st.sampled_from([0, 0.0004, 100]), st.booleans())
def test_dual_with_a_kernel(problem, layout, epochs, cache_size, precomputed):
    X, y = problem
    G = (X @ X.T + 1) ** 2
    options = (
        {"kernel": "precomputed"} if precomputed else {"kernel": "poly", "degree": 2, "gamma": 1}
    )
    model = rb.DualPerceptron(shuffle=False, max_iter=epochs, cache_size=cache_size, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dual, "BLOCK", 3)
        model.fit(layout(G if precomputed else X), y)
    alpha, b = reference.dual(G, y, epochs)
    assert_array_equal(np.atleast_2d(model.alpha_), alpha)
    assert_array_equal(model.support_, np.flatnonzero(alpha.any(axis=0)))
    scores = model.decision_function(layout(G if precomputed else X)).reshape(len(X), -1)
    assert_array_equal(scores, (alpha * reference.signs_of(y) @ G).T + b)


@given(problems(), layouts, epochs, margins, schemes, st.sampled_from([0, 100]), st.booleans())
def test_dual_equals_primal(problem, layout, epochs, margin, scheme, cache_size, average):
    X, y = problem
    options = {"max_iter": epochs, "margin": margin, "multi_class": scheme, "random_state": 5}
    primal = (rb.AveragedPerceptron if average else rb.Perceptron)(**options).fit(X, y)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dual, "BLOCK", 4)
        model = rb.DualPerceptron(cache_size=cache_size, average=average, **options).fit(
            layout(X), y
        )
    assert_allclose(weights_of(model), weights_of(primal), atol=1e-9)
    assert_array_equal(model.history_["updates"], primal.history_["updates"])


@given(problems(most_classes=2), st.sampled_from([0, 100]))
def test_dual_equals_primal_update_for_update(problem, cache_size):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dual, "BLOCK", 4)
        runs = [
            rb.trace(e, *problem)
            for e in (
                rb.Perceptron(max_iter=4),
                rb.DualPerceptron(max_iter=4, cache_size=cache_size),
            )
        ]
    first, second = (
        [(s.index, s.epoch, *s.coef, s.intercept, s.loss) for s in run.steps] for run in runs
    )
    assert first == second


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("width", "cache_size"), [(3, 512), (300, 512), (300, 0)])
def test_kernel_preset_is_the_averaged_joint_perceptron_in_feature_space(
    layout, width, cache_size, monkeypatch
):
    monkeypatch.setattr(dual, "BLOCK", 16)
    X, y = noisy(80, width, classes=3)
    G = pairwise_kernels(X, metric="rbf", gamma=1 / (width * X.var()))
    values, vectors = np.linalg.eigh(G)
    features = vectors * np.sqrt(values.clip(0))
    model = rb.KernelPerceptron(shuffle=False, cache_size=cache_size).fit(layout(X), y)
    mean = reference.path(features, y, model.max_iter, joint=True).mean(axis=0)
    assert_allclose(model.decision_function(layout(X)), reference.hat(features) @ mean.T, atol=1e-8)
    assert model.support_vectors_.shape[0] == len(model.support_) < len(X)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_gram_matrix(kernel, layout):
    X = noisy(9, 3)[0]
    expected = pairwise_kernels(X[:4], X, metric=kernel, filter_params=True, gamma=0.3)
    assert_allclose(rb.gram_matrix(layout(X[:4]), layout(X), kernel=kernel, gamma=0.3), expected)


def test_rbf_far_from_the_origin():
    X = noisy(9, 3)[0]
    assert_allclose(
        rb.gram_matrix(X + 1e8, kernel="rbf", gamma=1),
        rb.gram_matrix(X, kernel="rbf", gamma=1),
        atol=1e-6,
    )


@given(problems(most_rows=150), layouts, st.integers(1, 400), st.integers(0, 9))
def test_pocket(problem, layout, n_draws, seed):
    X, y = problem
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(pocket, "SCORES", 1)
        patch.setattr(pocket, "DRAWS", 101)
        model = rb.PocketPerceptron(n_draws=n_draws, random_state=seed).fit(layout(X), y)
    draws = np.random.default_rng(seed).integers(len(X), size=n_draws)
    expected = [reference.pocket(X, sign, draws) for sign in reference.signs_of(y)]
    assert_array_equal(weights_of(model), [w for w, _ in expected])
    assert model.n_errors_ == (model.predict(X) != y).sum()
    assert model.history_["record"][-1] == sum(record for _, record in expected)


def test_pocket_drops_candidates_and_still_finds_the_same():
    X, y = noisy(5000)
    model = rb.PocketPerceptron(n_draws=4000).fit(X, y)
    w, record = reference.pocket(X, 2 * y - 1, np.random.default_rng(0).integers(5000, size=4000))
    assert_array_equal(weights_of(model)[0], w)
    assert model.n_errors_ == record == model.path_["record"][-1]


@given(problems(), layouts, st.booleans())
def test_refining_is_never_worse(problem, layout, intercept):
    X, y = problem
    plain, refined = (
        rb.PocketPerceptron(n_draws=20, refine=n, fit_intercept=intercept).fit(layout(X), y)
        for n in (0, 30)
    )
    assert (refined.predict(X) != y).sum() == refined.n_errors_ <= plain.n_errors_
    assert intercept or not refined.intercept_.any()


@given(problems(), layouts, epochs, st.sampled_from(["error", "fixed", "absolute"]))
def test_haykins_threshold_rules(problem, layout, epochs, rule):
    X, y = problem
    model = rb.ErrorCorrectionPerceptron(rule=rule, shuffle=False, max_iter=epochs).fit(
        layout(X), y
    )
    runs = [
        reference.haykin(X, s, epochs, rule, "threshold", lambda n: 1)
        for s in reference.signs_of(y)
    ]
    assert_array_equal(weights_of(model), [w for w, _ in runs])
    assert_allclose(
        model.history_["mse"], np.mean([mse for _, mse in runs], axis=0)[: model.n_iter_]
    )


@pytest.mark.parametrize(
    ("options", "eta"),
    [
        ({"eta0": 0.03}, lambda n: 0.03),
        (
            {"learning_rate": "annealed", "eta0": 0.05, "eta_end": 0.01},
            lambda n: 0.05 - 0.04 * (n - 1) / 149,
        ),
        ({"learning_rate": lambda n: 0.1 / n}, lambda n: 0.1 / n),
        ({"learning_rate": [0.05, 0.04, 0.01]}, lambda n: [0.05, 0.04, 0.01][min(n, 3) - 1]),
    ],
)
@pytest.mark.parametrize("activation", ["threshold", "tanh", "sigmoid", "relu"])
@pytest.mark.parametrize("rule", ["error", "normalized"])
def test_haykins_activations_and_rates(rule, activation, options, eta):
    X, y = noisy(50, 2)
    model = rb.ErrorCorrectionPerceptron(
        rule=rule, activation=activation, shuffle=False, max_iter=3, **options
    ).fit(X, y)
    w, mse = reference.haykin(X, 2 * y - 1, 3, rule, activation, eta)
    assert_allclose(weights_of(model)[0], w, atol=1e-12)
    assert_allclose(model.history_["mse"], mse)
    assert_allclose(
        model.decision_function(X), reference.hat(X) @ w - 0.5 * (activation == "relu"), atol=1e-12
    )


@given(
    problems(),
    st.sampled_from(["l1", "l2", "elasticnet"]),
    schemes,
    st.sampled_from([0.0137, 0.211, 3.1]),
)
def test_penalties_on_sparse_rows_equal_dense(problem, penalty, scheme, alpha):
    X, y = problem
    X = X * np.random.default_rng(0).uniform(1, 2, X.shape)  # rounding must not break a tie
    model = rb.Perceptron(
        penalty=penalty, alpha=alpha, multi_class=scheme, max_iter=3, init="random"
    )
    expected = weights_of(model.fit(X, y))
    assert_allclose(weights_of(model.fit(sparse.csr_array(X), y)), expected, atol=1e-9)


@given(
    problems(),
    st.sampled_from([{}, {"penalty": "elasticnet"}, {"margin": "auto"}, {"tol": 0.1}]),
    st.sampled_from([50, 2**25]),
)
def test_neither_threads_nor_the_length_of_calls_matter(problem, options, work):
    expected = rb.Perceptron(max_iter=12, **options).fit(*problem)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(engine, "LEAST_THREADED", 0)
        patch.setattr(engine, "PLANES_PER_THREAD", 1)
        patch.setattr(engine, "THREADED_WORK", work)
        patch.setattr(engine, "WORK", work)
        model = rb.Perceptron(max_iter=12, n_jobs=2, **options).fit(*problem)
    assert_allclose(
        weights_of(model), weights_of(expected), rtol=0, atol=1e-12 * ("penalty" in options)
    )
    assert_array_equal(model.history_["updates"], expected.history_["updates"])


def test_each_epoch_visits_every_row_once_in_a_new_order():
    X, y = np.eye(30), np.arange(30) % 2
    run = rb.trace(rb.Perceptron(margin=100, max_iter=3), X, y)
    orders = np.reshape([step.index for step in run.steps], (3, 30))
    assert (np.sort(orders) == np.arange(30)).all()
    assert len({tuple(order) for order in orders}) == 3


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_every_width_up_to_a_few_vectors(dtype):
    """A dense row's last values go under a mask. Sparse rows have a plain loop."""
    generator = np.random.default_rng(0)
    for width in range(1, 51):
        X, y = generator.integers(-4, 5, (30, width)).astype(dtype), np.arange(30) % 2
        fits = (rb.Perceptron(max_iter=4).fit(rows, y) for rows in (X, sparse.csr_array(X)))
        assert_array_equal(*map(weights_of, fits))
