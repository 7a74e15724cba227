"""Weights, groups and times; and the labels that cross-validation disputes."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reading import run, run_json

import rosenblatt as rb
from rosenblatt import InputError, TableModel
from rosenblatt._base.options import FeatureOptions, FileOptions
from rosenblatt._core.algorithms import ALGORITHMS
from rosenblatt._core.training import linear
from rosenblatt._tables.console import SILENT
from rosenblatt._tables.data.sources import FileData
from rosenblatt._tables.model import TableClassifier
from rosenblatt._tables.recipe import Recipe
from rosenblatt._tables.run import RunOptions
from rosenblatt._tables.search import auto


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def patients():
    """Each has a random label and a mark of their own, so only a leak can be learnt."""
    generator = np.random.default_rng(0)
    who, labels = generator.integers(300, size=3000), generator.choice(["ill", "well"], 300)
    return pd.DataFrame({"patient": who, "mark": [f"m{k}" for k in who], "y": labels[who]})


@pytest.mark.parametrize("place", ["", "--stream"])
def test_no_group_is_on_both_sides(place):
    patients().to_csv("a.csv", index=False)
    command = f"train a.csv --holdout 0.3 --cv 4 --probability -o m {place}"
    leaky, honest = run_json(command), run_json(f"{command} --group patient")
    assert min(leaky["test_accuracy"], leaky["cv_accuracy"]) > 0.97
    assert max(honest["test_accuracy"], honest["cv_accuracy"]) < 0.62
    # Its calibration has seen that the scores of a new patient mean nothing.
    assert rb.load("m").predict_proba({"mark": "m1"}).max() < 0.7
    assert "patient" not in " ".join(rb.load("m").get_feature_names_out())


@pytest.mark.parametrize("days_of_a_patient", [3, 40, 200])
def test_with_groups_and_times_both_rules_hold(days_of_a_patient):
    generator = np.random.default_rng(0)
    who = generator.integers(200, size=3000)
    day = (who + generator.integers(days_of_a_patient, size=3000)) % 200
    frame = pd.DataFrame({"patient": who, "day": day, "row": np.arange(3000.0), "y": who % 2})
    frame.to_csv("a.csv", index=False)
    options = FeatureOptions(group="patient", time="day", numeric=["row"], scale=False)
    with contextlib.ExitStack() as stack:
        data = FileData("a.csv", FileOptions(), stack)
        recipe = Recipe(ALGORITHMS["averaged"](max_iter=1), options)
        dataset = TableClassifier().fit(recipe, data, RunOptions(holdout=0.2), SILENT).dataset

    def rows_of(batches):
        return frame.iloc[np.concatenate([batch.X[:, 0] for batch in batches]).astype(int)]

    splits = [(dataset.batches(()), map(dataset.encoding.batch, dataset.held))]
    splits += [tuple(map(dataset.batches, fold)) for fold in dataset.folds(3)]
    for kept, held in (map(rows_of, split) for split in splits):
        assert min(len(kept), len(held)) > 10
        assert kept["day"].max() < held["day"].min()
        assert not set(kept["patient"]) & set(held["patient"])


def test_auto_is_not_fooled_by_groups(monkeypatch):
    frame, merits, merit = (
        patients().assign(mark=lambda rows: rows["patient"]),
        [],
        auto._Search.validation_score,
    )

    def watched(search, trial):
        merits.append(merit(search, trial))
        return merits[-1]

    monkeypatch.setattr(auto._Search, "validation_score", watched)
    TableModel(auto=True, group="patient").fit(frame, "y")
    assert max(merits) < 0.6
    TableModel(auto=True, ignore="patient").fit(frame, "y")
    assert max(merits) > 0.97


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d/%m/%Y", None])
@pytest.mark.parametrize("flags", ["--auto", "--stream"])
def test_every_test_row_is_later_than_its_training_rows(monkeypatch, spelling, flags):
    """The one feature is the day itself, unscaled, so each fit and each score shows its rows."""
    days = np.random.default_rng(0).integers(1, 200, 900)
    dates = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).strftime(spelling or "%j")
    pd.DataFrame({"when": dates if spelling else days, "day": days, "y": days % 2}).to_csv(
        "a.csv", index=False
    )
    latest, spans, sweep, scores = {}, [], linear.Engine.sweep, linear.LinearModel.scores

    def watch_training(engine, batch, *more):
        seen = latest.setdefault(id(engine.weights), [engine.weights, 0])
        seen[1] = max(seen[1], batch.X[:, [0]].max())
        sweep(engine, batch, *more)

    def watch_scoring(model, X):
        spans.append((latest[id(model.weights)][1], X[:, [0]].min(), X[:, [0]].max()))
        return scores(model, X)

    monkeypatch.setattr(linear.Engine, "sweep", watch_training)
    monkeypatch.setattr(linear.LinearModel, "scores", watch_scoring)
    figures = run_json(
        f"train a.csv --time when --numeric day --no-scale --holdout 0.2 --cv 3 "
        f"--probability {flags}"
    )
    held_out = [(end, first) for end, first, last in spans if last != end]
    assert len(held_out) > 10 and all(first > end for end, first in held_out)
    assert figures["test_rows"] == pytest.approx(180, abs=10)


def disputed():
    """The same rows have both labels, so the weights decide."""
    return pd.DataFrame({"c": ["p", "q"] * 200, "y": [0, 0, 1, 1] * 100, "w": [9, 1, 1, 9] * 100})


def test_weights_count_by_every_route():
    frame, new = disputed(), {"c": ["p", "q"]}
    frame.to_csv("a.csv", index=False)
    by_name = TableModel(weight="w", probability=True).fit(frame, "y")
    given = TableModel(probability=True).fit(
        frame[["c"]], frame["y"], sample_weight=frame["w"] / 1024
    )
    assert_allclose(by_name.decision_function(new), given.decision_function(new))
    run("train a.csv --label y --weight w --probability --stream -o m")
    for model in (by_name, rb.load("m")):
        assert_allclose(model.predict_proba(new)[:, 1], [0.1, 0.9], atol=0.06)
    run("train a.csv --from-model m -o m")
    assert rb.load("m").predict(new).tolist() == [0, 1]
    assert TableModel(weight="w", auto=True).fit(frame, "y").predict(new).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({"weight": "w"}, {"w": -1}, "row 1, column 'w': each row needs a weight"),
        ({"weight": "w"}, {"w": 0}, "all zero"),
        ({"weight": "y"}, {}, "is the label"),
        ({"group": "w"}, {"w": None}, "each row needs a group"),
        ({"time": "w"}, {"w": "soon"}, "'soon' is not a date"),
        ({"group": "who"}, {}, "there is no column 'who'"),
    ],
)
def test_bad_roles_are_refused(options, change, message):
    with pytest.raises(InputError, match=message):
        TableModel(**options).fit(disputed().assign(**change), "y")


@pytest.mark.parametrize("flags", ["", "--stream", "--holdout 0.1"])
@pytest.mark.parametrize("classes", [2, 4])
def test_suspects_are_the_labels_that_were_changed(flags, classes):
    generator = np.random.default_rng(0)
    y = generator.integers(classes, size=600)
    frame = pd.DataFrame(generator.normal(size=(600, classes)) + 6 * np.eye(classes)[y]).add_prefix(
        "x"
    )
    changed = np.arange(600) % 50 == 7
    frame.assign(y=[f"={k}" for k in (y + changed) % classes]).to_csv("a.csv", index=False)
    run(f"train a.csv --suspects s.csv {flags}")
    suspects = pd.read_csv("s.csv")[:9]
    assert changed[suspects["line"] - 2].all() and suspects["margin"].is_monotonic_decreasing
    assert suspects["prediction"].tolist() == [f"'={k}" for k in y[suspects["line"] - 2]]
