"""Richer features, `auto`, probabilities, evaluation and explanations."""

import io
import re
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from sklearn import metrics
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

import rosenblatt as rb
from rosenblatt import TableModel

RICH = {"bins": 6, "conjunctions": 9, "cross": [("shade", "city"), ("x", "city")]}
RICH_FLAGS = "--bins 6 --conjunctions 9 --cross shade,city --cross x,city"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rings(rows=600, classes=2, seed=0):
    """No line parts these classes. Some cells are missing."""
    generator = np.random.default_rng(seed)
    x, z = generator.normal(size=(2, rows)).round(3)
    radius = np.hypot(x, z) + generator.normal(0, 0.1, rows)
    frame = pd.DataFrame({"x": x, "z": z})
    frame["shade"] = generator.choice(["red", "tan", "blue"], rows)
    frame["city"] = generator.choice(["Oslo", "Lima"], rows)
    frame["ring"] = np.array(["a", "b", "c"])[pd.qcut(radius, classes, labels=False)]
    frame.loc[3, "x"] = frame.loc[4, "shade"] = None
    return frame


def rare(rows, seed, gap=2.0):
    generator = np.random.default_rng(seed)
    y = (generator.random(rows) < 0.02).astype(int)
    X = generator.normal(size=(rows, 3)) + gap * y[:, None] * [1, 0, 0]
    return pd.DataFrame(X.round(3), columns=list("abc")).assign(y=y)


def texts(rows=120):
    generator = np.random.default_rng(1)
    words = np.array(["cheap", "pills", "win", "now", "see", "you", "at", "lunch", "mum"])
    y = generator.integers(2, size=rows)
    sentences = [" ".join(generator.choice(words[3 * k : 3 * k + 6], 6)) for k in y]
    return pd.DataFrame({"text": sentences, "kind": np.array(["spam", "ham"])[y]})


def trained(frame, flags):
    frame.to_csv("a.csv", index=False)
    return run_json("train", "a.csv", "-o", "m", *flags.split())


def predicted(*flags):
    return pd.read_csv(io.StringIO(run("predict", "m", "a.csv", *flags)))


def features(model, frame):
    X = model.transform(frame)
    return pd.DataFrame(
        X if isinstance(X, np.ndarray) else X.toarray(), None, model.get_feature_names_out()
    )


def test_ramps_rise_between_quantiles_and_share_a_variance_of_one():
    frame = pd.DataFrame({"x": np.arange(101.0), "y": np.arange(101) % 2})
    ramps = features(TableModel(bins=4).fit(frame, "y"), frame).iloc[:, 1:]
    assert list(ramps) == [f"x from {low} to {low + 25}" for low in (0, 25, 50, 75)]
    heights = np.clip((frame[["x"]].to_numpy() - [0, 25, 50, 75]) / 25, 0, 1)
    assert_allclose(ramps, (heights - heights.mean(0)) / np.sqrt(heights.var(0).sum()), atol=1e-6)


def test_a_common_value_takes_only_one_bin():
    frame = pd.DataFrame({"x": [0.0] * 900 + list(range(1, 101)), "y": [0, 1] * 500})
    assert len(TableModel(bins=8).fit(frame, "y").get_feature_names_out()) >= 8


def test_a_conjunction_is_on_just_where_its_name_holds():
    frame = rings().dropna()
    found = features(TableModel(conjunctions=5).fit(frame, "ring"), frame).filter(like=" and ")
    assert (found.sum(axis=1) == 5).all()
    for name, column in found.items():
        query = re.sub(r"\{(.*?)\}", lambda found: repr(found[1].split(", ")), name)
        query = query.replace("≤", "<=").replace("∉", "not in").replace("∈", "in")
        assert_array_equal(column > 0, frame.eval(query, engine="python"))


def test_a_cross_learns_xor_of_categories():
    frame = pd.DataFrame({"a": list("nnyy") * 9, "b": list("nyny") * 9, "y": [0, 1, 1, 0] * 9})
    assert TableModel().fit(frame, "y").score(frame, "y") < 1
    assert TableModel(cross="all").fit(frame, "y").score(frame, "y") == 1


def test_tfidf_of_words_and_characters_is_scikit_learns():
    frame = texts()
    model = TableModel(tfidf=True, word_ngrams=3, char_ngrams=(2, 4)).fit(frame, "kind")
    ours = features(model, frame)
    peers = {
        "text: {}": TfidfVectorizer(ngram_range=(1, 3), sublinear_tf=True),
        "text: [{}]": TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), sublinear_tf=True),
    }
    for name, peer in peers.items():
        expected = peer.fit_transform(frame["text"]).toarray()
        names = list(map(name.format, peer.get_feature_names_out()))
        assert_allclose(ours[names], expected, atol=1e-6)
        ours = ours.drop(columns=names)
    assert ours.empty


@pytest.mark.parametrize("classes, threshold", [(2, None), (2, 0.2), (2, "f1"), (3, None)])
def test_python_the_command_line_and_onnx_agree(classes, threshold):
    frame = rings(classes=classes)
    model = TableModel(**RICH, probability=True, threshold=threshold).fit(frame, "ring")
    trained(frame, f"{RICH_FLAGS} --probability" + f" --threshold {threshold}" * bool(threshold))
    chances, printed = model.predict_proba(frame), predicted("--probabilities", "--top", "2")
    assert_allclose(chances.sum(axis=1), 1)
    assert_allclose(printed.filter(regex="^probability_"), chances, atol=1e-9)
    assert_array_equal(printed["prediction"], model.predict(frame))
    assert_array_equal(printed["top_1"], model.classes_[chances.argmax(axis=1)])
    assert_allclose(rb.load("m").predict_proba(frame), chances, atol=1e-9)
    if threshold == 0.2:
        assert_array_equal(model.predict(frame) == "b", chances[:, 1] >= 0.2)
    run("export", "m", "-o", "m.onnx")
    inputs = {name: frame[[name]].to_numpy() for name in "xz"}
    inputs |= {name: frame[[name]].fillna("").to_numpy(object) for name in ("shade", "city")}
    labels, _, exported = onnxruntime.InferenceSession("m.onnx").run(None, inputs)
    assert_array_equal(labels, model.predict(frame))
    assert_allclose(exported, chances, atol=1e-5)


@pytest.mark.parametrize("where", ["--stream", pytest.param("--workers 2", marks=pytest.mark.slow)])
def test_it_all_works_streamed_and_on_a_cluster(where):
    frame = rings(2000).assign(note=texts(2000)["text"])
    flags = f"{RICH_FLAGS} --tfidf --char-ngrams 2-3 --label ring --threshold balanced --cv 2"
    here, names = trained(frame, flags), rb.load("m").get_feature_names_out()
    there = trained(frame, f"{flags} {where}")
    assert_array_equal(rb.load("m").get_feature_names_out(), names)
    for key in ("cv_accuracy", "cv_auc", "cv_log_loss"):
        assert there[key] == pytest.approx(here[key], abs=0.05)
    assert trained(rings(), f"--auto {where}")["chosen"]


def test_auto_prints_flags_that_give_the_same_model():
    frame = rings()
    first, scores = trained(frame, "--auto"), predicted("--scores")
    assert first["train_accuracy"] > 0.9 > 0.7 > trained(frame, "")["train_accuracy"]
    assert trained(frame, "--auto")["chosen"] == first["chosen"]
    trained(frame, " ".join(first["chosen"]))
    assert scores.equals(predicted("--scores"))
    assert_allclose(
        TableModel(auto=True).fit(frame, "ring").decision_function(frame), scores["score"]
    )


def test_auto_keeps_the_plain_model_for_a_linear_problem():
    X, y = rb.datasets.two_gaussians()
    assert TableModel(auto=True).fit(X, y).chosen_ == {}


def test_auto_finds_that_whole_numbers_are_codes():
    generator = np.random.default_rng(0)
    codes = generator.integers(150, size=1900)
    frame = pd.DataFrame({"shop": codes, "y": generator.integers(2, size=150)[codes]})
    model = TableModel(auto=True).fit(frame, "y")
    assert model.chosen_["levels"] == ["shop"]
    assert model.score(frame, "y") == 1


def test_auto_leaves_what_the_user_chose():
    assert not {"--epochs", "--bins"} & set(
        trained(rings(), "--auto --epochs 30 --bins 3")["chosen"]
    )


def test_probabilities_are_as_good_as_logistic_regressions():
    train, test = rare(8000, 0, 1.5), rare(8000, 1, 1.5)
    ours = TableModel(probability=True).fit(train, "y").predict_proba(test)
    peer = LogisticRegression().fit(train[list("abc")], train["y"]).predict_proba(test[list("abc")])
    assert metrics.log_loss(test["y"], ours) < 1.1 * metrics.log_loss(test["y"], peer)


def test_probabilities_stay_humble_when_noise_is_learnt_by_heart():
    generator = np.random.default_rng(0)
    X, y = generator.normal(size=(200, 400)), generator.integers(2, size=200)
    assert TableModel(probability=True).fit(X, y).predict_proba(X).mean(axis=0).max() < 0.7
    fresh = generator.normal(size=(200, 400))
    assert TableModel(probability=True).fit(X, y).predict_proba(fresh).max(axis=1).mean() < 0.65


def test_a_threshold_for_f1_beats_the_default_on_a_rare_class():
    train, test = rare(8000, 0), rare(8000, 1)
    models = (TableModel(threshold=own).fit(train, "y") for own in (None, "f1"))
    default, tuned = (metrics.f1_score(test["y"], model.predict(test)) for model in models)
    assert tuned > default + 0.05


def test_a_sigmoid_neuron_gives_its_own_probabilities():
    trained(rings(), "--algorithm error-correction --activation sigmoid")
    model, frame = rb.load("m"), rings()
    expected = model.estimator_.predict_proba(model.transform(frame))
    assert_allclose(predicted("--probabilities").iloc[:, 1:], expected, atol=1e-6)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_figures_are_scikit_learns(classes):
    frame = rings(classes=classes)
    trained(frame, "--bins 4 --probability")
    model, y, ours = rb.load("m"), frame["ring"], run_json("evaluate", "m", "a.csv")
    guess, chances = model.predict(frame), model.predict_proba(frame)
    assert ours["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, guess))
    assert ours["macro_f1"] == pytest.approx(metrics.f1_score(y, guess, average="macro"))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(y, chances))
    if classes == 2:
        assert ours["auc"] == pytest.approx(metrics.roc_auc_score(y, chances[:, 1]), abs=1e-4)


def test_a_model_that_only_guesses_is_called_so():
    for gap, is_guessing in ((0, True), (6, False)):
        rare(3000, 0, gap).to_csv("a.csv", index=False)
        assert ("no better than" in run("train", "a.csv", "--cv", "3")) == is_guessing


@pytest.mark.parametrize(
    "frame, options",
    [(rings(classes=3), RICH), (texts(), {"tfidf": True, "word_ngrams": 2, "char_ngrams": (2, 3)})],
)
def test_contributions_and_the_intercept_sum_to_the_score(frame, options):
    model = TableModel(**options).fit(frame, frame.columns[-1])
    scores = model.decision_function(frame).reshape(len(frame), -1).max(axis=1)
    sums = [own["intercept"] + sum(own["contributions"].values()) for own in model.explain(frame)]
    assert_allclose(sums, scores, rtol=1e-4, atol=1e-3)
    rb.save(model, "m")
    frame.to_csv("a.csv", index=False)
    assert_allclose(predicted("--explain")["score"], scores, rtol=1e-6)


def test_a_rare_category_does_not_outrank_a_column_that_matters():
    frame = rare(2000, 0, 3).assign(land="home")
    frame.loc[frame.index[frame["y"] == 1][:2], "land"] = "far"
    trained(frame, "--label y --no-scale")
    shown = run_json("inspect", "m")
    assert shown["top_columns"][0]["column"] == "a"
    assert shown["strongest"][0]["feature"] == "a"


def test_the_report_has_the_curves():
    trained(rings(), "--bins 8 --probability --holdout 0.3 --report r.html")
    page = Path("r.html").read_text("utf-8").lower()
    for words in ("roc", "precision", "calibration", "held-out"):
        assert words in page


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("--threshold 1.5", "threshold"),
        ("--cross x,nope", "nope"),
        ("--char-ngrams 5-2", "char.ngrams"),
        ("--cv 9999", "cv"),
    ],
)
def test_bad_options_are_refused_by_name(flags, cause):
    rings().to_csv("a.csv", index=False)
    with pytest.raises(Exception, match=cause):
        run(f"train a.csv {flags}")
