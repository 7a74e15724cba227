"""The class that matters, thresholds by purpose, abstaining, and staying calibrated."""

import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exporting import Targets, in_node, in_python, output_of, program
from numpy.testing import assert_allclose, assert_array_equal
from reading import run, run_json
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score, precision_score, recall_score

import rosenblatt as rb
from rosenblatt import InputError, TableModel


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def payments(rows=6000, seed=0, share=0.05):
    """Fraud is rare, and sorts first."""
    generator = np.random.default_rng(seed)
    is_fraud = generator.random(rows) < share
    X = generator.normal(size=(rows, 2)) + 1.7 * is_fraud[:, None]
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=np.where(is_fraud, "fraud", "legit"))


def blobs(rows=3000, seed=0):
    generator = np.random.default_rng(seed)
    y = generator.integers(3, size=rows)
    return (
        pd.DataFrame(generator.normal(size=(rows, 3)) + 2.2 * np.eye(3)[y])
        .add_prefix("x")
        .assign(y=y)
    )


TEST = payments(20_000, 1)
TRUTH = TEST["y"] == "fraud"


def alerts(model):
    return model.predict(TEST) == "fraud"


@pytest.mark.parametrize("names", [("fraud", "legit"), ("z", "legit")])
def test_a_threshold_is_for_the_rarer_class_however_it_sorts(names):
    rename = dict(zip(("fraud", "legit"), names, strict=True))
    frame = payments().replace({"y": rename})

    def called(threshold):
        return TableModel(threshold=threshold).fit(frame, "y").predict(TEST) == names[0]

    assert 0.9 <= precision_score(TRUTH, called("precision=0.9")) < 0.99
    assert 0.9 <= recall_score(TRUTH, called("recall=0.9")) < 0.97
    assert f1_score(TRUTH, called("f1")) > 0.6
    costs = [
        20 * (TRUTH & ~x).sum() + (x & ~TRUTH).sum() for x in map(called, ("cost=20", "cost=1"))
    ]
    assert costs[0] < 0.6 * costs[1]


def test_a_number_is_the_probability_of_the_class_that_is_named():
    for positive, place in (("legit", 1), ("fraud", 0)):
        model = TableModel(threshold=0.1, positive=positive).fit(payments(), "y")
        expected = model.predict_proba(TEST)[:, place] >= 0.1
        assert_array_equal(model.predict(TEST) == model.classes_[place], expected)
    with pytest.raises(InputError, match="'frau' is not among"):
        TableModel(positive="frau").fit(payments(), "y")
    with pytest.raises(InputError, match="needs two classes"):
        TableModel(positive=1).fit(blobs(), "y")


def test_the_commands_say_which_class_matters():
    payments().to_csv("a.csv", index=False)
    TEST.to_csv("t.csv", index=False)
    assert "It predicts 'fraud', the rarer class" in run("train a.csv --threshold f1 -o m")
    scores = rb.load("m").decision_function(TEST)
    figures = run_json("evaluate m t.csv")
    assert figures["average_precision"] == pytest.approx(average_precision_score(TRUTH, -scores))
    assert "average precision for 'fraud'" in run("evaluate m t.csv --report r.html")
    other = run_json("train a.csv --positive legit --test t.csv --cv 2")
    assert other["test_average_precision"] == pytest.approx(average_precision_score(~TRUTH, scores))
    assert other["cv_average_precision"] > 0.99


def test_auto_searches_by_average_precision_where_a_class_is_rare():
    """The rare class is never the likelier one, so accuracy cannot tell the models apart."""
    generator = np.random.default_rng(0)
    x = generator.uniform(-1, 1, 8000)
    y = generator.random(8000) < np.where(np.abs(x) < 0.1, 0.25, 0.005)
    model = TableModel(auto=True).fit({"x": x}, y)
    assert average_precision_score(y, model.decision_function({"x": x})) > 0.18


def test_set_params_takes_effect_on_a_fitted_or_loaded_model():
    rb.save(model := TableModel(probability=True).fit(payments(), "y"), "m")
    for one in (model, rb.load("m")):
        before = alerts(one).sum()
        one.set_params(threshold="recall=0.9")
        assert 0.9 <= recall_score(TRUTH, alerts(one)) < 0.97
        rb.save(one, "changed")
        assert_array_equal(alerts(rb.load_predictor("changed")), alerts(one))
        assert alerts(one.set_params(threshold=None)).sum() == before
    with pytest.warns(UserWarning, match="only at the next fit.*calibrate"):
        TableModel().fit(payments(), "y").set_params(threshold="f1")
    with warnings.catch_warnings(action="error"):
        clone(model).set_params(threshold=0.2)


@pytest.mark.parametrize("make", [blobs, lambda *size: payments(*size, share=0.4)])
def test_confident_answers_are_right_as_often_as_asked(make):
    model, test = TableModel(abstain=0.98).fit(make(6000, 0), "y"), make(9000, 1)
    confident, right = model.confident(test), (model.predict(test) == test["y"]).to_numpy()
    assert 0.3 < confident.mean() < 0.9 and 0.975 < right[confident].mean() < 0.995
    rb.save(model, "m")
    test.to_csv("t.csv", index=False)
    assert_array_equal(rb.load_predictor("m").confident(test), confident)
    run("predict m t.csv -o p.csv")
    assert_array_equal(pd.read_csv("p.csv")["confident"], confident)
    assert json.loads(run("predict m t.csv --jsonl").split("\n")[0])["confident"] is bool(
        confident[0]
    )
    figures = run_json("evaluate m t.csv --report r.html")
    assert (figures["coverage"], figures["confident_accuracy"]) == pytest.approx(
        (confident.mean(), right[confident].mean())
    )
    assert "Accuracy against coverage" in Path("r.html").read_text()


@pytest.mark.parametrize("make", [blobs, lambda *size: payments(*size, share=0.4)])
def test_the_exports_abstain_too(targets, make):
    model, test = TableModel(abstain=0.98).fit(make(900, 0), "y"), make(200, 1).drop(columns="y")
    expected, records = model.confident(test).tolist(), test.to_dict("records")
    for name, runner in (("python", in_python), ("node", in_node)):
        assert runner(targets.export(name, model, Path.cwd()), records, ["confident"]) == {
            "confident": expected
        }
    for name in Targets.DIALECTS:
        assert (
            targets.run(name, targets.export(name, model, Path.cwd()), records)["confident"]
            == expected
        )
    rb.export(model, "m.h")
    rows = ",".join(
        "{" + ",".join(f"{{0,{x!r}}}" for x in row) + "}" for row in test.to_numpy().tolist()
    )
    loop = 'for (int at = 0; at < 200; at++) printf("%d", m_confident(rows[at]));'
    Path("a.c").write_text(
        f'#include <stdio.h>\n#include "m.h"\nm_cell rows[][M_COLUMNS] = {{{rows}}};\n'
        f"int main(void) {{ {loop} }}"
    )
    output_of(program("gcc"), "-Wall", "-Werror", "a.c", "-lm")
    assert [digit == "1" for digit in output_of("./a.out")] == expected
    with pytest.raises(InputError, match="abstains cannot be exported to ONNX"):
        rb.to_onnx(model)


def test_a_model_that_is_never_sure_says_so():
    noise = blobs().assign(x0=0.0, x1=0.0, x2=np.arange(3000.0) % 2)
    with pytest.warns(UserWarning, match="confident of none"):
        assert not TableModel(abstain=0.9).fit(noise, "y").confident(noise).any()
    with pytest.raises(InputError, match="does not abstain"):
        TableModel().fit(noise, "y").confident(noise)


def test_calibrate_follows_fresh_rows_and_keeps_the_weights():
    model, fresh = TableModel().fit(payments(share=0.4), "y"), payments(seed=2)
    rb.save(model, "m")
    scores = model.decision_function(TEST)
    with warnings.catch_warnings(action="ignore"):
        model.set_params(threshold="precision=0.8")
    assert_array_equal(model.calibrate(fresh, "y").decision_function(TEST), scores)
    assert model.predict_proba(TEST)[:, 0].mean() == pytest.approx(0.05, abs=0.01)
    fresh.to_csv("fresh.csv", index=False)
    assert "It predicts 'fraud'" in run(
        "calibrate m fresh.csv -o m --threshold precision=0.8 --positive fraud"
    )
    assert_allclose(rb.load("m").predict_proba(TEST), model.predict_proba(TEST), atol=1e-6)
    assert 0.8 <= precision_score(TRUTH, alerts(rb.load("m"))) < 0.93
    with pytest.raises(InputError, match="at least two"):
        model.calibrate(fresh[fresh["y"] == "legit"], "y")


def test_a_few_more_rows_keep_the_alerts():
    model = TableModel(threshold="recall=0.9", abstain=0.99).fit(payments(), "y")
    rb.save(model, "m")
    before, more = alerts(model).sum(), payments(10, 3, share=0.3)
    more.to_csv("more.csv", index=False)
    run("learn more.csv --from-model m -o learnt")
    for continued in (model.partial_fit(more, "y"), rb.load("learnt")):
        assert alerts(continued).sum() == pytest.approx(before, rel=0.05)
        assert continued.confident(TEST).any()


def test_learning_brings_the_probabilities_up_to_date_in_batches_or_row_by_row():
    rb.save(TableModel(probability=True).fit(payments(1000, share=0.5), "y"), "m")
    stream, together, apart = payments(6000, 2), rb.load("m"), rb.load("m")
    together.partial_fit(stream, "y")
    for record in stream.to_dict("records"):
        label = record.pop("y")
        apart.predict(record)
        apart.partial_fit(record, label)
    assert_allclose(together.predict_proba(TEST), apart.predict_proba(TEST), atol=1e-6)
    errors = [abs(x.predict_proba(TEST)[:, 0].mean() - 0.05) for x in (together, rb.load("m"))]
    assert errors[0] < errors[1] / 3
