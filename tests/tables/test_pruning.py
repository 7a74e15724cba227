"""`max_size`: the file fits, the model is still good, and it works with everything else."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from scipy import sparse

import rosenblatt as rb
from rosenblatt import InputError, SequencePerceptron, TableModel
from rosenblatt._base.settings import bytes_in
from rosenblatt._base.state import State
from rosenblatt._runtime.tensors import pack, unpack

RICH = {"tfidf": True, "word_ngrams": 2, "char_ngrams": (2, 4), "bins": 4}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def reviews(rows=900, seed=0):
    """One word of each text gives its class, and the others are noise."""
    generator = np.random.default_rng(seed)
    y = generator.choice(["bad", "fair", "good"], rows)
    noise = generator.integers(3000, size=(rows, 8))
    texts = [
        f"{' '.join(f'w{k}' for k in row)} {label}ish" for row, label in zip(noise, y, strict=True)
    ]
    shops = [f"shop {k}" for k in generator.integers(300, size=rows)]
    return pd.DataFrame({"note": texts, "shop": shops, "x": generator.normal(size=rows), "y": y})


def size_of(model):
    rb.save(model, "m")
    return Path("m").stat().st_size


def tagged(count=400, seed=0):
    generator = np.random.default_rng(seed)
    words = [f"{k}{('ing', 'ly', 'ness')[k % 3]}" for k in range(3000)]
    sentences = [generator.choice(words, 8).tolist() for _ in range(count)]
    return sentences, [[word[-2:] for word in sentence] for sentence in sentences]


@pytest.mark.parametrize("options", [{}, RICH, RICH | {"probability": True}])
@pytest.mark.parametrize("max_size", [7000, "12kB"])
def test_a_table_fits_and_keeps_what_matters(options, max_size):
    model = TableModel(categorical="shop", max_size=max_size, **options).fit(reviews(), "y")
    test, cost = reviews(seed=1), model.pruning_
    assert 0.5 * bytes_in(max_size) < size_of(model) == cost["size"] <= bytes_in(max_size)
    assert model.score(test, "y") > 0.97 and cost["accuracy"] > 0.97
    assert cost["full_size"] > 5 * cost["size"] and abs(cost["rows"] - 180) < 3
    assert "note: goodish" in model.get_feature_names_out()
    for opened in (rb.load("m"), rb.load_predictor("m")):
        assert_allclose(opened.decision_function(test), model.decision_function(test), atol=1e-9)


def test_a_model_that_fits_already_is_left_alone():
    frame = reviews(100)
    model, free = (TableModel(max_size=size).fit(frame, "y") for size in ("1MB", None))
    assert model.pruning_ is None
    assert_array_equal(model.decision_function(frame), free.decision_function(frame))


@pytest.mark.parametrize("kind", ["table", "tagger"])
def test_a_budget_that_cannot_be_met_names_one_that_can(kind):
    model, data = (
        (TableModel(**RICH), (reviews(), "y"))
        if kind == "table"
        else (SequencePerceptron(), tagged())
    )
    with pytest.raises(InputError, match="smallest") as refusal:
        model.set_params(max_size=500).fit(*data)
    least = int(re.search(r"max_size=(\d+)", str(refusal.value))[1])
    assert size_of(model.set_params(max_size=least).fit(*data)) <= least
    with pytest.raises(InputError, match="smallest"):
        model.set_params(max_size=least - 400).fit(*data)


def test_dropping_words_from_a_matrix_equals_encoding_without_them():
    frame = reviews(200)
    model = TableModel(**RICH).fit(frame, "y")
    wide = model._saved.encoding
    narrow = wide.keeping(np.random.default_rng(0).random(wide.width) < 0.3)
    X = narrow.narrowed(model.transform(frame), wide.places_in(narrow), None).toarray()
    assert X.shape[1] < wide.width / 2
    for row, record in zip(X, frame.to_dict("records"), strict=True):
        places, values = narrow.features(narrow.reader.row(record))
        assert_allclose(row, np.bincount(places, values, narrow.width), atol=1e-12)


def test_columns_in_very_different_units_keep_their_precision():
    generator = np.random.default_rng(0)
    X = sparse.random_array((600, 3000), density=0.01, random_state=0).tolil()
    y = generator.integers(2, size=600)
    X[:, [0]] = (2.0 * y[:, None] - 1) * 1e4
    model = TableModel(max_size=4000).fit(X.tocsr(), y)
    assert size_of(model) <= 4000 and model.score(X.tocsr(), y) == 1


def test_it_claims_convergence_only_if_the_small_model_is_right():
    frame = reviews().assign(y=np.random.default_rng(1).integers(2, size=900))
    full, small = (TableModel(rb.Perceptron(), max_size=x) for x in (None, 4000))
    assert full.fit(frame, "y").estimator_.converged_
    assert not small.fit(frame, "y").estimator_.converged_ and small.score(frame, "y") < 1


@pytest.mark.parametrize(
    "flags",
    ["", "--stream", "--cv 2 --report r.html", "--algorithm primal --penalty l1 --epochs 20"],
)
def test_on_the_command_line(flags):
    reviews().to_csv("a.csv", index=False)
    figures = run_json(f"train a.csv --tfidf --holdout 0.2 --max-size 8kB -o m {flags}")
    assert Path("m").stat().st_size == figures["pruning"]["size"] <= 8000
    assert min(figures[key] for key in figures if key in ("test_accuracy", "cv_accuracy")) > 0.97
    assert figures["features"] == run_json("inspect m")["features"] < 500
    assert "held-out rows, that took the accuracy" in run("train a.csv --from-model m -o m2")
    assert Path("m2").stat().st_size <= 8000


def test_learning_online_drops_the_limit_and_says_so():
    model = TableModel(max_size=8000).fit(reviews(), "y")
    with pytest.warns(UserWarning, match="`max_size=` is dropped"):
        model.partial_fit(reviews(seed=2), "y")
    assert size_of(model) > 8000 and rb.load("m").max_size is None
    with pytest.raises(InputError, match="needs all the rows"):
        TableModel(max_size=8000).partial_fit(reviews(), "y")


def test_what_cannot_be_pruned_is_refused():
    with pytest.raises(InputError, match="does not apply to the kernel"):
        TableModel(rb.KernelPerceptron(), max_size=9000).fit(reviews(50), "y")
    for size in ("big", 0, "-5", True, "1 GBs"):
        with pytest.raises(InputError, match="250kB"):
            TableModel(max_size=size).fit(reviews(50), "y")
    assert [*map(bytes_in, ("1.5 MB", "20k", "1KiB", 2e5))] == [1_500_000, 20_000, 1024, 200_000]


@pytest.mark.parametrize("has_own_features", [False, True])
def test_a_tagger(has_own_features):
    (X, y), (test, truth) = tagged(), tagged(seed=1)
    if has_own_features:
        X, test = (
            [[{"w": w, "end": w[-2:], "n": 0.5} for w in one] for one in x] for x in (X, test)
        )
    model = SequencePerceptron(max_size=4000).fit(X, y)
    assert size_of(model) <= 4000 < model.pruning_["full_size"]
    assert model.score(test, truth) > 0.99 and model.pruning_["accuracy"] > 0.99
    assert rb.load("m").predict(test) == rb.load_predictor("m").predict(test) == model.predict(test)
    with pytest.warns(UserWarning, match="outgrow"):
        assert rb.load("m").partial_fit(test, truth).score(test, truth) > 0.99


def test_a_tagger_on_the_command_line():
    sentences = ("".join(map("{} {}\n".format, *pair)) for pair in zip(*tagged(), strict=True))
    Path("a.conll").write_text("\n".join(sentences))
    figures = run_json("train a.conll --max-size 4kB --holdout 0.2 -o m --report r.html")
    assert figures["test_accuracy"] > 0.99 and figures["test_unseen"] is None
    assert "held-out tokens" in run("train a.conll --from-model m -o m2")
    assert max(Path(name).stat().st_size for name in ("m", "m2")) <= 4000
    assert "suffix" in run("inspect m")


@given(
    st.sampled_from(["float32", "float64", "int32", "int64"]),
    st.integers(-20, 40),
    st.sampled_from([0, 0.001, 0.3, 1]),
    st.sampled_from([1, 127, 255, 30_000, 2**30, 2**60]),
)
def test_compact_arrays_lose_nothing(dtype, power, density, largest):
    generator = np.random.default_rng(largest)
    numbers = generator.integers(-largest, largest, (7, 900)) * (
        generator.random((7, 900)) < density
    )
    array = (numbers * 2.0**power if "float" in dtype else numbers).astype(dtype, order="F")
    tensors = {}
    tree = unpack(pack({"a": array}, "", tensors, True), tensors)
    assert_array_equal(State(tree).array("a", dtype, 7, 900), array)


@pytest.mark.parametrize("suffix", [".py", ".mjs", ".h"])
def test_an_export_is_small_too(suffix):
    def exported(max_size):
        noisy = reviews(3000).assign(y=np.random.default_rng(1).integers(5, size=3000))
        rb.export(TableModel(max_size=max_size, **RICH).fit(noisy, "y"), f"m{suffix}")
        return len(gzip.compress(Path(f"m{suffix}").read_bytes()))

    assert exported(106_000) - exported(6000) < 1.5 * 100_000


def test_a_tight_budget_is_used_and_not_given_up():
    frame = reviews(400)[["note", "y"]]
    for max_size in range(3000, 4400, 140):
        model = TableModel(max_size=max_size).fit(frame, "y")
        assert model.score(frame, "y") > 0.97 and model.pruning_["accuracy"] > 0.97
