"""Sparse weights, several rivals and blocks of dense rows give the plain loop's model."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from problems import noisy
from reading import run, run_json

import rosenblatt as rb
from rosenblatt._core.models import sparse_weights
from rosenblatt._core.training import engine


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def titles(rows=600, classes=40, seed=0):
    generator = np.random.default_rng(seed)
    y = generator.integers(classes, size=rows)
    words = [f"the k{k} " + " ".join(f"w{w}" for w in generator.zipf(1.5, 3) % 300) for k in y]
    size = (y % 3 + generator.normal(size=rows)).round(2)
    return pd.DataFrame({"t": words, "size": size, "y": [f"c{k}" for k in y]})


def both_ways(job):
    """What the job gives with dense weights, and with sparse ones."""
    with pytest.MonkeyPatch.context() as patch:
        dense = job()
        patch.setattr(sparse_weights, "LEAST_PLANES", 3)
        patch.setattr(sparse_weights, "LEAST_WEIGHTS", 0)
        return dense, job()


def is_sparse(model):
    return isinstance(model._saved.model.weights, sparse_weights.SparseWeights)


@settings(max_examples=12)
@given(st.integers(3, 70), st.sampled_from([1, 4]), st.booleans(), st.integers(0, 99))
def test_sparse_and_dense_weights_give_the_same_model(classes, rivals, several, seed):
    frame = titles(300, classes, seed)
    y = [[label, f"z{k % 2}"] for k, label in enumerate(frame["y"])] if several else frame["y"]
    estimator = rb.AveragedPerceptron(max_iter=3, rivals=rivals)
    dense, sparse = both_ways(
        lambda: rb.TableModel(estimator, text="t").fit(frame[["t", "size"]], y)
    )
    assert is_sparse(sparse) and not is_sparse(dense)
    assert_allclose(sparse.estimator_.coef_, dense.estimator_.coef_, atol=1e-9)
    assert_allclose(sparse.decision_function(frame), dense.decision_function(frame), atol=1e-9)


@pytest.mark.parametrize(
    "flags",
    [
        "--abstain 0.9 --bins 4",
        "--stream --checkpoint c --checkpoint-every 0",
        "--max-size 12kB",
        "--no-tfidf",
        pytest.param("--workers 2", marks=pytest.mark.slow),
    ],
)
def test_sparse_weights_by_every_route(flags, targets, tmp_path):
    frame = titles()
    frame.to_csv("a.csv", index=False)

    def job():
        run(f"train a.csv --text t --epochs 3 -o m --report r.html {flags}")
        return rb.load("m"), run_json("inspect m")["strongest"]

    (dense, _), (sparse, strongest) = both_ways(job)
    assert is_sparse(sparse) and any(line["feature"] == "t: k7" for line in strongest)
    expected, records = sparse.decision_function(frame), frame[:20].to_dict("records")
    if "size" in flags:
        assert sparse.score(frame, "y") > dense.score(frame, "y") - 0.05
    else:
        assert_allclose(expected, dense.decision_function(frame), atol=1e-9)
    for other in (rb.load_predictor("m"), pickle.loads(pickle.dumps(sparse))):
        assert_allclose(other.decision_function(records), expected[:20], atol=1e-9)
    (reason,) = rb.load_predictor("m").explain(records[0])
    assert reason["intercept"] + sum(reason["contributions"].values()) == pytest.approx(
        reason["score"]
    )
    for name in ("python", "c"):
        scores = targets.run(name, targets.export(name, sparse, tmp_path), records)["scores"]
        assert_allclose(scores, expected[:20], atol=1e-4)


def test_sparse_weights_go_on_learning():
    old, new = titles(300, 30), titles(700, 45, seed=1)

    def job():
        model = rb.TableModel(text="t").fit(old, "y").partial_fit(new[:600], "y")
        for record in new[600:].drop(columns="y").assign(y=new["y"]).to_dict("records"):
            label = record.pop("y")
            model.predict(record)
            model.partial_fit(record, label)
        return model

    dense, sparse = both_ways(job)
    assert is_sparse(sparse) and len(sparse.classes_) == 45
    before = copy.deepcopy(sparse).decision_function(new)
    assert_allclose(before, dense.decision_function(new), atol=1e-6)
    learner = sparse._owner.stream.learner
    learner.answer = lambda *_: 1 / 0  # it fails after the weights have changed
    with pytest.raises(ZeroDivisionError):
        sparse.partial_fit(new[:50].assign(y="c1"), "y")
    assert_allclose(learner.saved().model.scores(sparse.transform(new)), before)


@pytest.mark.parametrize("rivals", [1, 3, 50])
def test_rivals_follow_their_definition(rivals):
    X, y = noisy(200, 6, classes=40)
    classes, targets = np.unique(y, return_inverse=True)
    w, total = np.zeros((2, len(classes), 7))
    for x, target in [*zip(np.column_stack([X, np.ones(200)]), targets, strict=True)] * 2:
        scores = w @ x
        inside = [
            k
            for k in np.argsort(-scores, kind="stable")
            if k != target and scores[target] - scores[k] <= 2
        ]
        if inside:
            w[target] += x
            w[inside[:rivals]] -= x / len(inside[:rivals])
        total += w
    model = rb.AveragedPerceptron(max_iter=2, margin=2, rivals=rivals, shuffle=False).fit(X, y)
    assert_allclose(model.coef_, total[:, :6] / 400, atol=1e-9)


@pytest.mark.parametrize(
    "estimator", [rb.AveragedPerceptron(max_iter=2, rivals=3), rb.Perceptron(max_iter=2)]
)
def test_blocks_equal_the_plain_loop(estimator, monkeypatch):
    X, y = noisy(500, 20, classes=9)
    plain = copy.deepcopy(estimator).fit(X, y)
    monkeypatch.setattr(engine, "BLOCK_PLANES", 3)
    monkeypatch.setattr(engine, "BLOCK_WEIGHTS", 0)
    assert_allclose(estimator.fit(X, y).coef_, plain.coef_, atol=1e-9)
    assert estimator.n_updates_ == plain.n_updates_
