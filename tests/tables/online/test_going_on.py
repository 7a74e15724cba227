"""A model goes on learning in one way, however it was trained and whichever route it takes."""

import copy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reading import run

import rosenblatt as rb
from rosenblatt import TableModel


def rows(count, seed, classes=2, shift=0):
    """Noisy rows, of which about 85% can be got right. `shift` turns every label into another."""
    generator = np.random.default_rng(seed)
    y = generator.integers(classes, size=count)
    X = generator.normal(size=(count, 8)) + (1.5 if classes == 2 else 2.2) * np.eye(8)[y]
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(y=(y + shift) % classes)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


EARLIER = {
    "epochs": lambda frame: TableModel().fit(frame, "y"),
    "calibrated": lambda frame: TableModel(probability=True).fit(frame, "y"),
    "online": lambda frame: TableModel().partial_fit(frame, "y"),
}


def by_command(command):
    def go_on(model, frame):
        rb.save(model, "m")
        frame.to_csv("new.csv", index=False)
        run(f"{command} new.csv --from-model m -o m")
        return rb.load("m")

    return go_on


ROUTES = {
    "partial_fit": lambda model, frame: copy.deepcopy(model).partial_fit(frame, "y"),
    "learn": by_command("learn"),
    "train": by_command("train"),
}


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("earlier", EARLIER)
def test_a_change_is_followed_and_a_few_ordinary_rows_do_no_harm(earlier, route, classes):
    model, test = EARLIER[earlier](rows(30_000, 0, classes)), rows(5000, 1, classes)
    before = model.score(test, "y")
    changed = ROUTES[route](model, rows(3000, 2, classes, shift=1))
    assert changed.score(rows(5000, 1, classes, shift=1), "y") > before - 0.03
    assert ROUTES[route](model, rows(10, 4, classes)).score(test, "y") > before - 0.003


@pytest.mark.parametrize("earlier", EARLIER)
def test_a_correction_that_is_repeated_soon_changes_the_answer(earlier):
    model = EARLIER[earlier](rows(30_000, 0))
    record = rows(1, 5).drop(columns="y").iloc[0].to_dict()
    wanted = 1 - int(model.predict(record)[0])
    for _ in range(40):
        model.partial_fit(record, wanted)
    assert model.predict(record)[0] == wanted


def test_the_mean_catches_up_at_the_same_row_however_the_rows_come():
    start, new = TableModel(scale=False).partial_fit(rows(3000, 0), "y"), rows(300, 1, shift=1)
    expected = copy.deepcopy(start).partial_fit(new, "y")
    assert expected.score(new, "y") > 0.7
    single, saved = copy.deepcopy(start), start
    for record in new.to_dict("records"):
        label = record.pop("y")
        single.predict(record)
        single.partial_fit(record, label)
    for first in range(0, len(new), 7):
        rb.save(saved.partial_fit(new[first : first + 7], "y"), "m")
        saved = rb.load("m")
    for model in (single, saved):
        assert_allclose(model.decision_function(new), expected.decision_function(new), atol=1e-7)


@pytest.mark.parametrize("estimator", [rb.KernelPerceptron(), rb.VotedPerceptron()], ids=repr)
def test_a_model_that_keeps_rows_takes_new_categories_and_classes(estimator):
    def shops(*names):
        return pd.DataFrame({"size": np.arange(60) % 5, "shop": np.resize(names, 60)})

    old, new = shops("a", "b"), shops("a", "b", "c")
    for start in (TableModel(estimator).fit, TableModel(estimator).partial_fit):
        model = start(old, old["shop"].to_numpy())
        for _ in range(25):
            model.partial_fit(new, new["shop"].to_numpy())
        model.partial_fit({"size": 1, "shop": "c"}, "c")
        rb.save(model, "m")
        assert rb.load_predictor("m").predict(new).tolist() == new["shop"].tolist()


def test_a_kernel_model_cannot_take_its_scale_from_one_record():
    with pytest.raises(rb.InputError, match="first batch of many rows"):
        TableModel(rb.KernelPerceptron()).partial_fit({"size": 1}, "a")
