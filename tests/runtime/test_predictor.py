"""`load_predictor`: every saved model, with nothing but NumPy and safetensors."""

import json
import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import safetensors
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal
from problems import noisy
from scipy import sparse

import rosenblatt as rb
from rosenblatt import InputError, TableModel
from rosenblatt._runtime.model_file import checksum_of, open_file

MODELS = Path(__file__).parents[1] / "models"


def test_every_released_model_with_only_numpy_and_safetensors(tmp_path):
    for module in (np, safetensors, rb):
        for folder in Path(module.__file__).parents[1].glob(f"{module.__name__}*"):
            (tmp_path / folder.name).symlink_to(folder)
    shutil.copy(Path(__file__).parents[1] / "light_install.py", tmp_path)
    command = [sys.executable, "-S", "-E", "light_install.py", MODELS]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) == len(list(MODELS.glob("*/*.model")))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        rb.AveragedPerceptron(max_iter=3, eta0=0.1),
        rb.ErrorCorrectionPerceptron(activation="tanh", max_iter=3),
        rb.ErrorCorrectionPerceptron(activation="relu", max_iter=3),
        rb.PocketPerceptron(n_draws=99),
        rb.VotedPerceptron(max_iter=2),
        rb.DualPerceptron(max_iter=3),
        rb.KernelPerceptron(),
        rb.KernelPerceptron(kernel="poly"),
    ],
    ids=repr,
)
def test_an_estimators_predictor(tmp_path, estimator, classes, layout):
    X, y = noisy(80, 6, classes=classes)
    X = layout(X * (np.abs(X) > 0.5))
    rb.save(estimator.fit(X, y), tmp_path / "m")
    predictor = rb.load_predictor(tmp_path / "m")
    assert_allclose(predictor.decision_function(X), estimator.decision_function(X), atol=1e-9)
    assert_array_equal(predictor.predict(X), estimator.predict(X))
    if hasattr(estimator, "predict_proba"):
        assert_allclose(predictor.predict_proba(X), estimator.predict_proba(X))


def test_a_precomputed_kernel(tmp_path):
    X, y = noisy(40, 3)
    model = rb.DualPerceptron(kernel="precomputed", max_iter=3).fit(gram := X @ X.T, y)
    rb.save(model, tmp_path / "m")
    scores = rb.load_predictor(tmp_path / "m").decision_function(gram)
    assert_allclose(scores, model.decision_function(gram))


def test_named_columns_of_an_estimator_match_by_name(tmp_path):
    frame = pd.DataFrame({"a": [3, 4, 1], "b": [3, 3, 1]})
    rb.save(rb.Perceptron(shuffle=False).fit(frame, [1, 1, -1]), tmp_path / "m")
    predictor = rb.load_predictor(tmp_path / "m")
    assert predictor.decision_function(frame[["b", "a"]]).tolist() == [3, 4, -1]
    why = {"prediction": 1, "score": 4, "intercept": -3, "contributions": {"b": 5, "a": 2}}
    assert predictor.explain({"a": 2, "b": 5}) == predictor.explain([[2, 5]]) == [why]


@pytest.mark.parametrize("form", [list, tuple, np.array, pd.Series, pl.Series])
def test_a_model_of_one_text_column_takes_strings(tmp_path, form):
    texts = ["win cash now", "see you at noon", "cash prize", "noon it is"]
    model = TableModel(text="t", probability=True).fit({"t": texts * 5}, ["spam", "ham"] * 10)
    rb.save(model, tmp_path / "m")
    for asked in (model, rb.load_predictor(tmp_path / "m")):
        assert asked.predict(form(texts)).tolist() == ["spam", "ham"] * 2
        assert_allclose(asked.predict_proba(form(texts)), model.predict_proba({"t": texts}))
        assert "t: cash" in asked.explain(form(texts))[0]["contributions"]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"size": "many"}, "column 'size': 'many' is not a number"),
        ({"size": float("inf")}, "column 'size': the value is infinite"),
        ({"size": 10**400}, "column 'size': the value is infinite"),
        ({"size": 1e308}, "overflow"),
        ([{"size": 1, "shade": ["red"]}], "'shade' holds lists"),
        ({"shade": "\ud800"}, "half of a surrogate pair"),
        ({"size": [1, 2]}, "no column 'shade'"),
        ({"size": [1, 2], "shade": ["red"]}, "of one length"),
        ({"size": [], "shade": []}, "no rows"),
        ([[1, "red", 3]], "has 3 features"),
        ([1, "red"], r"pass \[row\]"),
    ],
)
def test_bad_input_is_named(tmp_path, X, message):
    rb.save(
        TableModel().fit({"size": [0.1, 0.2, None], "shade": ["red", "tan", None]}, [0, 1, 1]),
        tmp_path / "m",
    )
    with pytest.raises(InputError, match=message):
        rb.load_predictor(tmp_path / "m").predict(X)


def test_what_a_model_cannot_do_is_refused():
    predictor = rb.load_predictor(MODELS / "v1" / "voted.model")
    for method, message in (("predict_proba", "no probabilities"), ("explain", "Only a linear")):
        with pytest.raises(InputError, match=message):
            getattr(predictor, method)([[0, 0]])


def test_on_many_threads_and_pickled():
    expected = json.loads((MODELS / "v2" / "expected.json").read_text("utf-8"))["models"][
        "features"
    ]
    predictor = rb.load_predictor(MODELS / "v2" / "features.model")
    with ThreadPoolExecutor(8) as pool:
        for scores in pool.map(predictor.decision_function, [expected["rows"]] * 64):
            assert_allclose(scores, expected["decision_function"], atol=1e-9)
    assert (
        pickle.loads(pickle.dumps(predictor)).predict(expected["rows"]).tolist()
        == expected["labels"]
    )


def test_a_tagger_tags_as_the_compiled_code_does_and_explains(tmp_path):
    generator, words = np.random.default_rng(0), [f"w{k}" for k in range(30)]
    X = [list(generator.choice(words, size)) for size in generator.integers(0, 40, 60)]
    y = [["O" if word < "w2" else f"B-{len(word)}" for word in one] for one in X]
    rb.save(tagger := rb.SequencePerceptron(max_iter=1).fit(X[:9], y[:9]), tmp_path / "m")
    predictor = rb.load_predictor(tmp_path / "m")
    assert predictor.predict(X) == tagger.predict(X)
    for why, tag in zip(predictor.explain(X[:1])[0], tagger.predict(X[:1])[0], strict=True):
        assert why["prediction"] == tag
        total = why["intercept"] + sum(why["contributions"].values())
        assert total == pytest.approx(why["score"], abs=1e-4)


def test_a_loaded_estimator_predicts_without_numba():
    script = f"""
import json, sys, pathlib, rosenblatt as rb
folder = pathlib.Path({str(MODELS / "v2")!r})
for name, expected in json.loads((folder / "expected.json").read_text("utf-8"))["models"].items():
    labels = rb.load(folder / f"{{name}}.model").predict(expected["rows"])
    assert list(labels) == expected["labels"], name
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_file_holds_only_the_options_that_were_changed(tmp_path):
    rb.save(TableModel(rb.Perceptron(eta0=0.5), bins=3).fit(*noisy()), tmp_path / "m")
    description = json.loads(open_file(str(tmp_path / "m"))[0]["description"])
    assert (description["settings"], description["encoding"]["options"]) == (
        {"eta0": 0.5},
        {"bins": 3},
    )


@pytest.mark.parametrize("load", [rb.load, rb.load_predictor])
@pytest.mark.parametrize(
    "old, new", [('"name":"ramps"', '"name":"waves"'), ('"bins":', '"waves":')]
)
def test_what_a_newer_release_added_is_named(tmp_path, load, old, new):
    rb.save(TableModel(bins=3).fit(*noisy()), path := tmp_path / "m")
    metadata, tensors = open_file(str(path))
    metadata["description"] = metadata["description"].replace(old, new)
    metadata["checksum"] = checksum_of(metadata, tensors)
    safetensors.numpy.save_file(tensors, path, metadata)
    with pytest.raises(InputError, match=r"made by a newer release: .* 'waves'\. Upgrade"):
        load(path)
