"""Figures that hold on fresh rows, and decisions that hold, with no flag."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from exporting import output_of, program
from reading import run, run_json
from starlette.testclient import TestClient

import rosenblatt as rb
from rosenblatt._base.errors import InputError
from rosenblatt._runtime.spelling import is_near


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noisy(rows, seed=0, columns=6, noise=1.0, labels=("no", "yes")):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(rows, columns)).round(4)
    is_second = X[:, 0] + X[:, 1] + noise * generator.normal(size=rows) > 0.5
    frame = pd.DataFrame(X, columns=["glucose", "mass", *(f"x{j}" for j in range(columns - 2))])
    return frame.assign(y=np.array(labels)[is_second.astype(int)])


def in_classes(rows, classes, seed=0, spread=1.0):
    """Rows whose classes come in rotation."""
    centres = np.random.default_rng(99).normal(size=(classes, 8))
    y = np.arange(rows) % classes
    X = centres[y] + spread * np.random.default_rng(seed).normal(size=(rows, 8))
    return pd.DataFrame(X.round(4), columns=list("abcdefgh")).assign(y=[f"c{k}" for k in y])


def saved(frame, name="a.csv"):
    frame.to_csv(name, index=False)
    return name


@pytest.mark.parametrize("flags", ["--holdout 0.3", "--cv 3"])
def test_copies_do_not_flatter(flags):
    """With so many columns a model learns its rows by heart."""
    once = noisy(2000, columns=700)
    saved(pd.concat([once] * 3).sample(frac=1, random_state=0))
    figures = run_json(f"train a.csv -o m --epochs 10 {flags}")
    fresh = run_json("evaluate m", saved(noisy(2000, 1, columns=700), "b.csv"))["accuracy"]
    assert figures["train_accuracy"] > 0.9
    assert figures.get("test_accuracy", figures.get("cv_accuracy")) < fresh + 0.03


def test_rows_that_match_by_chance_are_no_copies():
    segments = "1110111 0010010 1011101 1011011 0111010 1101011 1101111 1010010 1111111 1111011"
    lit = np.array([list(digit) for digit in segments.split()], int)

    def digits(rows, seed):
        generator = np.random.default_rng(seed)
        y = generator.integers(10, size=rows)
        X = lit[y] ^ (generator.random((rows, 7)) < 0.1)
        return pd.DataFrame(X, columns=list("abcdefg")).assign(y=y)

    saved(digits(2000, 0))
    saved(digits(10_000, 1), "b.csv")
    held = [run_json(f"train a.csv -o m --holdout 0.2 --seed {seed}") for seed in range(5)]
    fresh = run_json("evaluate m b.csv")
    assert abs(np.mean([figures["test_accuracy"] for figures in held]) - fresh["accuracy"]) < 0.03
    assert "seen_in_training" not in fresh


@pytest.mark.parametrize("classes", [70, 34, 55])
def test_no_period_falls_in_step_with_the_folds(classes):
    saved(in_classes(classes * 40, classes, spread=0.5))
    folds = run_json("train a.csv -o m --cv 5 --epochs 10")["cv_accuracy"]
    fresh = run_json("evaluate m", saved(in_classes(5000, classes, 1, 0.5), "b.csv"))["accuracy"]
    assert abs(folds - fresh) < 0.03


@pytest.mark.parametrize("first", ["train", "learn"])
def test_a_model_knows_its_training_rows(first):
    frame = noisy(3000)
    run(f"{first} -o m", saved(frame))
    frame.sample(2000, random_state=0).to_parquet("again.parquet", index=False)
    for flags in ("--holdout 0.2", "--cv 3", "--abstain 0.9"):
        with pytest.raises(InputError, match="was trained on about"):
            run(f"train again.parquet --from-model m {flags}")
    with pytest.raises(InputError, match="was trained on about"):
        run("calibrate m again.parquet -o n")
    with pytest.raises(InputError, match="was trained on about"):
        rb.load("m").calibrate(frame, "y")
    assert "training rows" in run("evaluate m a.csv")
    saved(noisy(500, 1), "b.csv")
    assert "training rows" not in run("evaluate m b.csv")
    assert run_json("train b.csv --from-model m --holdout 0.2")["test_accuracy"] > 0.6


def test_a_file_that_is_sorted_by_class():
    frame = in_classes(900, 6, spread=0.3).sort_values("y")
    with pytest.raises(InputError, match=r"sorted by class.*train"):
        run("learn -o m --save-every 0", saved(frame))
    assert not Path("m").exists()
    assert rb.TableModel().partial_fit(frame, "y").score(frame, "y") > 0.95


def test_a_pipe_gives_the_accuracy_of_repeating(cli):
    text = in_classes(300, 3).sort_values("y").to_csv(index=False)
    figures = json.loads(cli("learn", "-", "-o", "m", "--json", input=text).stdout)
    assert figures["repeat_accuracy"] == pytest.approx(0.99)


def test_more_folds_than_groups():
    saved(noisy(90).assign(site=list("abc") * 30))
    with pytest.raises(InputError, match="3 groups"):
        run("train a.csv --label y --group site --cv 5")


def test_one_outlier_has_little_say():
    run("train -o m", saved(noisy(1000, noise=0.2)))
    test = saved(noisy(2000, 2, noise=0.2), "test.csv")
    rows = noisy(570, 1, noise=0.2)
    rows.loc[rows.index[rows["y"] == "no"][100], "glucose"] = 99_999
    run("calibrate m -o calibrated", saved(rows, "b.csv"))
    run("learn b.csv -o online")
    run("train a.csv --probability -o p")
    run(
        "learn --from-model p -o learnt",
        saved(pd.concat([rows, noisy(600, 3, noise=0.2)]), "c.csv"),
    )
    for model in ("calibrated", "online", "learnt"):
        assert run_json(f"evaluate {model} {test}")["accuracy"] > 0.92, model


@pytest.mark.parametrize(("level", "spread"), [(30, 1), (1e4, 1), (-500, 20)])
def test_a_jump_in_a_noisy_column(level, spread):
    frame = noisy(3000, columns=3, noise=0)
    frame.loc[1000:, "x0"] = level + spread * frame.loc[1000:, "x0"]
    assert run_json("learn -o m", saved(frame))["progressive_accuracy"] > 0.95
    by_row, at_once = rb.TableModel(), rb.TableModel()
    records, y = frame.drop(columns="y")[:1200].to_dict("records"), frame["y"][:1200].tolist()
    for record, label in zip(records, y, strict=True):
        by_row.partial_fit(record, label)
    at_once.partial_fit(records, y)
    assert by_row.decision_function(frame) == pytest.approx(at_once.decision_function(frame))


def test_targets_are_met_on_fresh_rows():
    fresh = noisy(20_000, 100)
    is_yes, met = fresh["y"].to_numpy() == "yes", []
    for seed in range(10):
        model = rb.TableModel(threshold="precision=0.85", abstain=0.9).fit(noisy(800, seed), "y")
        says_yes, is_sure = model.predict(fresh) == "yes", model.confident(fresh)
        met += [is_yes[says_yes].mean() >= 0.85, (says_yes == is_yes)[is_sure].mean() >= 0.9]
    assert np.mean(met) >= 0.8
    with pytest.raises(InputError, match="out of reach"):
        rb.TableModel(threshold="precision=0.98").fit(noisy(400, noise=2), "y")


def test_a_threshold_that_could_be_for_either_class():
    frame = noisy(600, labels=("ok", "fraud"))
    with pytest.raises(InputError, match="positive"):
        rb.TableModel(threshold=0.2).fit(frame, "y")
    found = rb.TableModel(threshold=0.2, positive="fraud").fit(frame, "y").predict(frame)
    assert (found[frame["y"] == "fraud"] == "fraud").mean() > 0.85


@pytest.mark.parametrize("target", ["library", "python", "node", "duckdb", "sqlite"])
def test_strange_rows_are_not_confident(target, targets, tmp_path):
    frame = noisy(800, columns=2, noise=0.2).assign(town=["a", "b"] * 400)
    model = rb.TableModel(abstain=0.9).fit(frame, "y")
    records = [
        {"glucose": 2.0, "mass": 1.5, "town": "a"},
        {"glucose": 36.0, "mass": 1.5, "town": "a"},
        {"glucose": None, "mass": None, "town": "z"},
    ]
    if target == "library":
        rb.save(model, "m")
        client = TestClient(rb.asgi_app("m"), base_url="http://localhost")
        served = [answer["confident"] for answer in client.post("/predict", json=records).json()]
        client.app.close()
        assert served == rb.load_predictor("m").confident(records).tolist()
        assert served == model.confident(records).tolist() == [True, False, False]
    else:
        answers = targets.run(target, targets.export(target, model, tmp_path), records)
        assert list(map(bool, answers["confident"])) == [True, False, False]


def test_a_slip_in_a_label():
    frame = noisy(600, labels=("ok", "fraud"))
    record = frame.drop(columns="y").iloc[0].to_dict()
    model = rb.TableModel(threshold="f1").fit(frame, "y")
    before = model.predict_proba(frame)
    with pytest.raises(InputError, match="third class"):
        model.partial_fit(record, "fruad")
    assert model.predict_proba(frame) == pytest.approx(before)

    model = rb.TableModel(probability=True).fit(frame, "y")
    rb.save(model, "m")
    before = model.predict_proba(frame)[:, 0]
    assert (
        np.abs(model.partial_fit(record, "fruad").predict_proba(frame)[:, 0] - before).mean() < 0.03
    )

    app = rb.asgi_app("m", learn=True, token="t")
    with TestClient(app, headers={"Authorization": "Bearer t"}) as client:
        refused = client.post("/learn", json=record | {"y": "fruad"})
        assert (refused.status_code, "new_class=true" in refused.text) == (422, True)
        assert client.post("/learn?new_class=true", json=record | {"y": "x"}).status_code == 200


def test_absent_classes_are_kept_or_the_run_is_refused():
    old, new, fresh = (in_classes(3000, 20, seed, 0.6) for seed in range(3))
    run("train -o m", saved(old[old["y"] != "c19"]))
    with pytest.raises(InputError, match="would forget"):
        run("train --from-model m -o m", saved(new[new["y"].isin(["c19", "c1"])], "b.csv"))
    rare = ["c3", "c4"]
    run("train --from-model m -o n", saved(new[~new["y"].isin([*rare, "c19"])][:600], "b.csv"))
    before, after = (rb.load(name).score(fresh[fresh["y"].isin(rare)], "y") for name in "mn")
    assert after > before - 0.03


def test_records_must_have_their_keys(targets, tmp_path):
    frame = noisy(200, columns=2)
    frame.loc[3, "mass"] = None
    run("train -o m", saved(frame))
    model = rb.load("m")
    good = [{"glucose": None, "mass": 1}, {"glucose": 1, "note": "x"}]
    bad = [{}, {"mass": 1}, {"glucos": 1, "mass": 1}, {"glucose": 1, "masss": 1}]

    def piped(records):
        Path("r.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
        return [row["prediction"] for row in run_json("predict m r.jsonl")["predictions"]]

    def exported(name):
        path = targets.export(name, model, tmp_path)
        return lambda records: targets.run(name, path, records)["predict"]

    expected = model.predict(good).tolist()
    for predict in (
        model.predict,
        rb.load_predictor("m").predict,
        piped,
        *map(exported, ("python", "node")),
    ):
        assert list(predict(good)) == expected
        for record in bad:
            with pytest.raises((ValueError, RuntimeError), match="lacks"):
                predict([good[0], record])
    with pytest.raises(InputError, match="lacks"):
        model.partial_fit(bad[2], "no")
    assert len(rb.TableModel().partial_fit(frame, "y").predict(bad)) == 4


def test_near_spellings():
    assert all(
        is_near(key, "glucose") for key in ("glucos", "glucoes", "gluccose", "Glu_cose", "glukose")
    )
    assert not any(
        is_near(*pair) for pair in [("lactose", "glucose"), ("col1", "col2"), ("a", "b")]
    )


def test_a_spare_column_must_plainly_be_the_label():
    frame = noisy(100)
    frame.to_csv("a.csv", header=False, index=False)
    run("train a.csv -o m")
    assert len(run_json("predict m a.csv")["predictions"]) == 100
    frame.drop(columns="y").to_csv("b.csv", header=False)
    with pytest.raises(InputError, match="one more column"):
        run("predict m b.csv")


def test_chance_uses_the_rank_and_the_different_rows():
    generator = np.random.default_rng(0)
    stimuli = np.repeat(generator.normal(size=(8, 20)), 50, axis=0)
    assert rb.check_separability(stimuli, np.arange(400) < 200).chance == 1
    hidden = generator.normal(size=(100, 5))
    assert (
        rb.check_separability(hidden @ generator.normal(size=(5, 200)), hidden[:, 0] > 0).chance
        < 1e-15
    )


@pytest.mark.slow
def test_probabilities_hold_in_every_band_among_a_thousand_classes(data):
    test = pd.read_csv(data / "onet_test.csv.gz")
    model = rb.TableModel(probability=True).fit(pd.read_csv(data / "onet_train.csv.gz"), "code")
    tops, is_right = model.predict_proba(test).max(axis=1), model.predict(test) == test["code"]
    bands = np.digitize(tops, [*np.arange(0.1, 1, 0.1), 0.99])
    for band in np.flatnonzero(np.bincount(bands) >= 200):
        assert abs(tops[bands == band].mean() - is_right[bands == band].mean()) < 0.06


@pytest.mark.slow
def test_abstaining_still_answers_most_of_banking77(data):
    train, test = (pd.read_csv(data / f"banking77_{name}.csv") for name in ("train", "test"))
    label = train.columns[-1]
    model = rb.TableModel(auto=True, abstain=0.98).fit(train, label)
    is_sure = model.confident(test)
    assert is_sure.mean() >= 0.78
    assert (model.predict(test) == test[label])[is_sure].mean() >= 0.97


def test_strange_rows_are_not_confident_in_c(tmp_path):
    frame = noisy(800, columns=2, noise=0.2).assign(note=["to be", "or not"] * 400)
    rb.export(rb.TableModel(abstain=0.9, text="note").fit(frame, "y"), "m.h")
    Path("main.c").write_text("""#include <stdio.h>
        #include "m.h"
        int main(void) {
            m_cell rows[][3] = {{{"2", 0}, {"1.5", 0}, {"be", 0}},
                                {{"36", 0}, {"1.5", 0}, {"be", 0}},
                                {{"", 0}, {"", 0}, {"unheard", 0}}};
            for (int at = 0; at < 3; at++) printf("%d", m_confident(rows[at]));
        }""")
    output_of(program("gcc"), "main.c", "-o", "main", "-lm")
    assert output_of(tmp_path / "main") == "100"
