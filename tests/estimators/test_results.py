"""Evaluating, inspecting, reporting and plotting in Python, for every kind of model."""

import pydoc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn import metrics
from sklearn.base import clone

import rosenblatt as rb

X, Y = rb.datasets.double_moon(300, distance=-4)
FRAME = pd.DataFrame(X, columns=["a", "b"])
MODELS = {
    "table": (rb.TableModel(), FRAME),
    "polars": (rb.TableModel(), pl.from_pandas(FRAME)),
    "array": (rb.AveragedPerceptron(), X),
    "named columns": (rb.PocketPerceptron(), FRAME),
    "sparse": (rb.AveragedPerceptron(), sparse.csr_array(X)),
    "kernel": (rb.KernelPerceptron(), X),
    "voted": (rb.VotedPerceptron(), X),
}


@pytest.mark.parametrize("name", MODELS)
def test_any_model(name, tmp_path):
    model, rows = MODELS[name]
    model = clone(model).fit(rows, Y)
    result = rb.evaluate(model, rows, Y)
    assert result.accuracy == model.score(rows, Y)
    assert result.auc == pytest.approx(metrics.roc_auc_score(Y, model.decision_function(rows)))
    assert (
        result.to_dict()["confusion"] == metrics.confusion_matrix(Y, model.predict(rows)).tolist()
    )
    assert rb.inspect(model).features == 2
    rb.report(model, rows, Y).save(tmp_path / "report.html")
    assert f"{result.accuracy:.1%}" in (tmp_path / "report.html").read_text("utf-8")
    wrong = Y.copy()
    plainest = np.abs(X[:, 1]).argmax()
    wrong[plainest] *= -1
    found = {suspect.row: suspect for suspect in rb.suspects(model, rows, wrong)}
    assert (found[plainest].label, found[plainest].prediction) == (wrong[plainest], Y[plainest])


def test_a_tagger():
    sentences, tags = [["Ada", "wrote"], ["Bo", "ran"]], [["B-PER", "O"], ["B-PER", "O"]]
    model = rb.SequencePerceptron().fit(sentences, tags)
    assert rb.evaluate(model, sentences, [["B-PER", "O"], ["O", "O"]]).precision == 0.5
    assert rb.inspect(model).classes == ["B-PER", "O"]
    assert "<html" in rb.report(model, sentences, tags).html
    with pytest.raises(rb.InputError, match="does not apply to a tagger"):
        rb.suspects(model, sentences, tags)


def test_several_labels_as_a_matrix():
    sets = np.column_stack([Y > 0, X[:, 0] > 5]).astype(int)
    model = rb.AveragedPerceptron().fit(X, sets)
    expected = metrics.f1_score(sets, model.predict(X), average="micro")
    assert rb.evaluate(model, X, sets).micro_f1 == pytest.approx(expected)


def test_labels_stay_text_in_a_notebook():
    labels = np.where(Y > 0, "<script>", "\x1b[2J")
    model = rb.TableModel().fit(FRAME, labels)
    results = (
        rb.evaluate(model, FRAME, labels),
        rb.inspect(model),
        rb.suspects(model, FRAME, labels),
    )
    for result in results:
        assert "<table>" in result._repr_html_() and "&lt;script&gt;" in result._repr_html_()
        assert "<script>" in str(result) and "\x1b" not in str(result)
    assert rb.report(model, FRAME, labels)._repr_html_().count("<") == 2  # the frame's own tags


def test_a_suspect_row_counts_those_without_a_label():
    frame = FRAME.assign(y=np.where(X[:, 1] > 2, "up", "down"))
    frame.loc[:4, "y"] = None
    top = int(X[5:, 1].argmax()) + 5
    frame.loc[top, "y"] = "down"
    assert rb.suspects(rb.TableModel().fit(frame, "y"), frame, "y")[0].row == top


def test_the_plots_draw_the_curves_on_the_given_axes():
    model = rb.TableModel(probability=True, positive=1).fit(X, Y)
    axes = Figure().subplots(1, 4)
    plots = rb.plot.roc, rb.plot.precision_recall, rb.plot.calibration, rb.plot.confusion
    assert [plot(model, X, Y, ax) for plot, ax in zip(plots, axes, strict=True)] == list(axes)
    auc = metrics.roc_auc_score(Y, model.decision_function(X))
    assert metrics.auc(*axes[0].lines[0].get_data()) == pytest.approx(auc, abs=0.005)
    assert axes[1].lines[0].get_ydata()[-1] == pytest.approx((Y == 1).mean())
    counts = metrics.confusion_matrix(Y, model.predict(X))
    assert [int(text.get_text()) for text in axes[3].texts] == counts.ravel().tolist()
    with pytest.raises(rb.InputError, match="probability=True"):
        rb.plot.calibration(rb.TableModel().fit(X, Y), X, Y)


@pytest.mark.parametrize("model", [rb.TableModel(), rb.AveragedPerceptron()], ids=repr)
def test_asking_for_probabilities_names_the_remedy(model):
    assert not hasattr(model.fit(X, Y), "predict_proba")
    with pytest.raises(AttributeError, match="probability=True"):
        model.predict_proba(X)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_missing_names_the_values_that_are_missing(method, tmp_path):
    frame = FRAME.assign(region=np.resize(["NA", "EU", "none"], len(Y)), y=Y)
    coded, empty = frame.copy(), frame.replace({"region": {"none": None}})
    coded.loc[::7, "a"], empty.loc[::7, "a"] = -999, np.nan
    coded.loc[3, "y"], empty.loc[3, "y"] = -999, np.nan
    model = getattr(rb.TableModel(missing=[-999, "none"]), method)(coded, "y")
    plain = getattr(rb.TableModel(missing=[]), method)(empty, "y")
    assert "region = NA" in model.get_feature_names_out() and len(model.classes_) == 2
    rb.save(model, tmp_path / "m")
    for other in (model, rb.load_predictor(tmp_path / "m")):
        assert other.decision_function(coded) == pytest.approx(plain.decision_function(empty))


def test_a_named_setting_is_kept_through_clone_and_set_params():
    sets = [["a"], ["a", "b"], []] * 100

    def epochs(estimator):
        return clone(rb.TableModel(estimator)).fit(X, sets).estimator_.n_iter_

    assert epochs(rb.AveragedPerceptron()) == 10
    assert epochs(rb.AveragedPerceptron(max_iter=30)) == 30
    assert epochs(rb.AveragedPerceptron().set_params(max_iter=30)) == 30


def test_an_error_carries_its_option_and_leaves_the_users_text_alone():
    with pytest.raises(rb.InputError) as caught:
        rb.TableModel(ignore=["`label=`"]).fit(FRAME, Y)
    assert caught.value.option == "ignore" and "'`label=`'" in str(caught.value)


@pytest.mark.parametrize("name", ["Perceptron", "TableModel", "SequencePerceptron"])
def test_help_is_readable(name):
    text = pydoc.render_doc(getattr(rb, name), renderer=pydoc.plaintext)
    assert " at 0x" not in text and "Annotated" not in text
