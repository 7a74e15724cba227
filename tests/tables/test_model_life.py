"""Intervals, `compare`, provenance, `relabel`, `suggest` and permutation tests."""

import csv
import hashlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reading import run, run_json
from scipy import stats

import rosenblatt as rb
from rosenblatt import InputError
from rosenblatt._tables.results.intervals import Difference, Hits


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tickets(rows, seed, classes="abcdefg", noise=1.0):
    random = np.random.default_rng(seed)
    y = random.integers(len(classes), size=rows)
    X = 2.5 * np.eye(len(classes))[y] + noise * random.normal(size=(rows, len(classes)))
    frame = pd.DataFrame(X.round(3), columns=[f"f{j}" for j in range(len(classes))])
    return frame.assign(site=random.choice(["web", "app"], rows), label=np.array([*classes])[y])


def test_the_interval_and_the_test_are_scipys():
    hits = Hits()
    hits.add(np.arange(80) < 70)
    assert_allclose(hits.interval(), stats.binomtest(70, 80).proportion_ci(method="wilson"))
    difference = Difference.of(np.repeat([1, -1, 0], [15, 5, 100]))
    assert difference.p_value == pytest.approx(stats.binomtest(5, 20).pvalue)
    assert Difference.of(np.zeros(9)).p_value == 1


@pytest.mark.parametrize(("groups", "size"), [(200, 1), (60, 1), (40, 10), (15, 30)])
def test_intervals_cover_the_truth_and_equal_models_are_seldom_told_apart(groups, size):
    random, covered, called, trials = np.random.default_rng(0), 0, 0, 1000
    for _ in range(trials):
        numbers = np.repeat(np.arange(groups), random.integers(1, 2 * size, groups))
        old, new = (random.random(len(numbers)) < random.beta(4, 1, groups)[numbers] for _ in "12")
        given = numbers if size > 1 else None
        hits = Hits()
        hits.add(old, given)
        low, high = hits.interval()
        covered += low <= 0.8 <= high
        called += Difference.of(new.astype(int) - old, given).is_clear
    assert 0.92 <= covered / trials <= 0.98
    assert called / trials <= 0.07


def test_groups_widen_the_interval_by_every_route():
    people = tickets(60, 0, "ab", noise=2.5).assign(
        person=lambda frame: "p" + frame.index.astype(str)
    )
    frame = people.loc[people.index.repeat(20)].reset_index(drop=True)
    frame[["f0", "f1"]] += np.random.default_rng(0).normal(0, 0.01, (len(frame), 2))
    frame.to_csv("a.csv", index=False)
    trained = run_json("train a.csv --label label --group person --cv 4 --holdout 0.3 -o m")
    assert len(trained["cv_folds"]) == 4
    in_python = rb.evaluate(rb.load("m"), frame, "label").accuracy_interval
    assert in_python == run_json("evaluate m a.csv")["accuracy_interval"]
    for interval in (trained["cv_accuracy_interval"], trained["test_accuracy_interval"], in_python):
        assert np.ptp(interval) > 0.15
    assert (
        np.ptp(rb.evaluate(rb.load("m"), frame.drop(columns="person"), "label").accuracy_interval)
        < 0.06
    )


def test_slices_and_top_5_accuracy():
    test = tickets(400, 1, noise=2)
    model = rb.TableModel().fit(tickets(400, 0, noise=2), "label")
    result = rb.evaluate(model, test, "label", by="site")
    best = model.classes_[np.argsort(-model.decision_function(test))[:, :5]]
    assert result.top_5_accuracy == (best == test[["label"]].to_numpy()).any(axis=1).mean() < 1
    expected = (model.predict(test) == test.label).groupby(test.site).mean().to_dict()
    assert {part["value"]: part["accuracy"] for part in result.slices} == expected
    assert rb.evaluate(model, test, "label", by=test.site).slices == result.slices
    with pytest.raises(InputError, match="by"):
        rb.evaluate(model, test, "label", by="nowhere")


def test_many_classes_print_briefly():
    tickets(900, 0, [f"c{k}" for k in range(45)]).to_csv("a.csv", index=False)
    run("train a.csv --epochs 2 -o m")
    brief = run("evaluate m a.csv")
    assert "top-5" in brief and "confused most often" in brief and brief.count("\n") < 35
    assert run("evaluate m a.csv --all-classes").count("\n") > 55


def test_compare():
    test = tickets(1500, 1)
    test.to_csv("test.csv", index=False)
    tickets(600, 0).to_csv("a.csv", index=False)
    tickets(600, 0).query("label != 'g'").to_csv("b.csv", index=False)
    run("train a.csv -o good")
    run("train b.csv --ignore f0 -o poor")
    result = run_json("compare poor good test.csv --by site --changed c.csv --report r.html")
    before, after = (rb.load(name).predict(test) == test.label for name in ("poor", "good"))
    assert (result["fixed"], result["broken"]) == ((after & ~before).sum(), (before & ~after).sum())
    assert result["interval"][0] < result["difference"] < result["interval"][1]
    assert (result["verdict"], result["per_class"][-1]["label"]) == ("better", "g")
    assert (
        rb.compare(rb.load("poor"), rb.load("good"), test, "label", by="site").to_dict() == result
    )
    changed = pd.read_csv("c.csv")
    assert (
        changed.query("change == 'fixed'").line.tolist()
        == (test.index[after & ~before] + 2).tolist()
    )
    assert "<svg" in Path("r.html").read_text("utf-8")
    run("compare good good test.csv --require not-worse")
    for models, requirement in (("good poor", "not-worse"), ("good good", "better")):
        assert exit_code(f"compare {models} test.csv --require {requirement}") == 1
    with pytest.raises(InputError, match="trained on about"):
        run("compare poor good a.csv --require better")


def exit_code(command):
    from rosenblatt._cli import app

    return app(command.split(), standalone_mode=False) or 0


def test_provenance():
    Path("private").mkdir()
    tickets(200, 0).to_csv("private/a.csv", index=False)
    tickets(200, 1).to_csv("b.csv", index=False)
    for name in ("m", "same"):
        run(f"train private/a.csv -o {name} --note", "owner=*/ help\n?>")
    assert Path("m").read_bytes() == Path("same").read_bytes()
    assert b"private" not in Path("m").read_bytes()
    first = run_json("inspect m")
    assert first["provenance"] == {
        "release": rb.__version__,
        "data": "a.csv",
        "rows": 200,
        "digest": "sha256:" + hashlib.sha256(Path("private/a.csv").read_bytes()).hexdigest(),
        "parent": None,
        "notes": {"owner": "*/ help\n?>"},
    }
    for command in ("train", "learn"):
        run(f"{command} b.csv --from-model m -o {command}ed")
        child = run_json(f"inspect {command}ed")["provenance"]
        assert (child["parent"], child["data"], child["rows"]) == (first["checksum"], "b.csv", 200)
    rb.save(rb.load("m"), "noted", notes={"ticket": "7"})
    assert rb.inspect(rb.load("noted")).provenance["notes"].keys() == {"owner", "ticket"}
    for suffix in ("py", "mjs", "h", "sql", "onnx"):
        run(f"export m -o m.{suffix}")
        assert first["provenance"]["digest"].encode() in Path(f"m.{suffix}").read_bytes()
    compile(Path("m.py").read_text("utf-8"), "m.py", "exec")
    with pytest.raises(InputError, match="strings"):
        rb.save(rb.load("m"), "noted", notes={"ticket": 7})


@pytest.mark.parametrize(
    "changes", [{"a": "z"}, {"a": "b", "b": "a"}, {"c": None, "a": "x"}, dict.fromkeys("cde")]
)
def test_relabel_keeps_the_other_classes_scores(changes):
    test = tickets(300, 1, "abcde")
    model = rb.TableModel(abstain=0.9).fit(tickets(900, 0, "abcde"), "label")
    scores = pd.DataFrame(model.decision_function(test), columns=model.classes_)
    expected = scores.drop(columns=[old for old, new in changes.items() if not new])
    expected = expected.rename(columns=changes).idxmax(axis=1).tolist()
    confident = model.confident(test)
    if all(changes.values()):
        assert (model.relabel(changes).confident(test) == confident).all()
    else:
        with pytest.warns(UserWarning, match="calibrate"):
            model.relabel(changes)
    rb.save(model, "m")
    for route in (model, rb.load("m"), rb.load_predictor("m")):
        assert route.predict(test).tolist() == expected
        assert_allclose(route.predict_proba(test).sum(axis=1), 1)
    model.partial_fit(test, expected)
    assert set(model.classes_) == set(expected)


def test_two_classes_may_change_sides():
    test = tickets(300, 1, "ab", noise=2)
    model = rb.TableModel(threshold=0.2, positive="b", increasing="f1")
    model.fit(tickets(600, 0, "ab", noise=2), "label")
    answers, chances = model.predict(test), model.predict_proba(test)
    rb.save(model.relabel({"a": "z"}), "m")
    for route in (model, rb.load("m").set_params(threshold=0.2)):
        assert (route.predict(test) == np.where(answers == "a", "z", "b")).all()
        assert_allclose(route.predict_proba(test), chances[:, ::-1])


def test_relabel_on_the_command_line():
    tickets(200, 0, "123").to_csv("a.csv", index=False)
    run("train a.csv -o m")
    run("relabel m --rename 1=billing --drop 3 -o n")
    assert set(run("predict n a.csv").split()[1:]) == {"billing", "2"}
    for flags, says in (
        ("--rename 1=2", "merge"),
        ("--drop 9", "among"),
        ("--drop 1 --drop 2", "two"),
    ):
        with pytest.raises(InputError, match=says):
            run(f"relabel m {flags} -o n")


def test_suggestions_can_be_filled_in_and_trained_on():
    model = rb.TableModel().fit(tickets(100, 0), "label")
    rb.save(model, "m")
    pool = pd.concat([tickets(300, 1)] * 2, ignore_index=True)
    gaps = np.diff(np.sort(model.decision_function(pool[:300]))[:, -2:]).ravel()
    chosen = rb.suggest(model, pool.drop(columns="label"), 60)
    assert chosen.tolist() == np.argsort(gaps)[:60].tolist()
    pool.assign(label=pool.label.where(pool.index % 300 == chosen[0])).to_csv(
        "pool.csv", index=False
    )
    run("suggest m pool.csv --count 59 -o next.csv")
    written = pd.read_csv("next.csv")
    assert written.f0.tolist() == pool.f0[chosen[1:]].tolist() and written.label.isna().all()
    assert written.likeliest_predictions.str[0].tolist() == model.predict(written).tolist()
    written.assign(label=pool.label[chosen[1:]].tolist()).to_csv("next.csv", index=False)
    assert run_json("train next.csv")["features"] == model.estimator_.coef_.shape[1]
    with pytest.raises(InputError, match="would be lost"):
        run("suggest m pool.csv -o next.csv")


def test_a_permutation_test():
    frame = tickets(80, 0, "ab")
    frame.to_csv("signal.csv", index=False)
    frame.assign(label=tickets(80, 1, "ab").label).to_csv("noise.csv", index=False)
    flags = "--cv 3 --permutations 19 --epochs 3"
    assert run_json(f"train signal.csv {flags}")["p_value"] == 0.05
    assert run_json(f"train noise.csv {flags}")["p_value"] > 0.05


def test_a_few_stimuli_are_separable_under_any_labels():
    random, stimuli = np.random.default_rng(0), np.repeat(np.arange(8), 50)
    X = (random.normal(size=(8, 20))[stimuli] + random.normal(0, 0.3, (400, 20))).round(4)
    with open("a.csv", "w", newline="") as file:
        rows = ([*row, f"s{k}", k % 2] for row, k in zip(X, stimuli, strict=True))
        csv.writer(file).writerows([[*(f"n{j}" for j in range(20)), "stimulus", "y"], *rows])
    assert run_json("separable a.csv --group stimulus --permutations 200")["chance"] > 0.95
    assert rb.check_separability(X, stimuli % 2, permutations=20).chance == 0
    assert rb.check_separability(X, stimuli % 2, permutations=20, groups=stimuli).chance > 0.95


@pytest.mark.parametrize(
    ("name", "line", "flags"),
    [
        ("a.csv", "c{k},{x},0.5", "--label 1"),
        (
            "a.jsonl",
            '{{"v": [{x}, 1], "tags": ["t{k}", "u"], "deep": [[1]], "y": ["c{k}", "c{j}"]}}',
            "",
        ),
        ("a.ft", "__label__c{k} __label__d{j} word{k} and n{i}", ""),
    ],
)
def test_suggestions_read_back_as_the_rows_that_they_were(name, line, flags):
    lines = (line.format(i=i, k=i % 3, j=i % 2, x=i % 3 + i / 100) for i in range(60))
    Path(name).write_text("\n".join(lines))
    run(f"train {name} {flags} -o m")
    run(f"suggest m {name} --count 60 -o next.csv")
    assert (
        run_json("evaluate m next.csv")["per_class"] == run_json(f"evaluate m {name}")["per_class"]
    )


def test_classes_keep_their_type_and_estimators_their_lineage():
    X = np.arange(40.0)[:, None]
    for y, changes in ((X[:, 0] // 15, {0.0: 5.0}), (X[:, 0] > 20, {True: False, False: True})):
        model = rb.TableModel().fit(X, y)
        expected = [changes.get(label, label) for label in model.predict(X).tolist()]
        assert model.relabel(changes).predict(X).tolist() == expected
        assert model.partial_fit(X, np.array(expected)).classes_.dtype == y.dtype
    rb.save(rb.Perceptron().fit(X, y), "m", notes={"a": "b"})
    taught = rb.inspect(rb.load("m").partial_fit(X, ~y)).provenance
    assert (taught["notes"], taught["parent"]) == ({"a": "b"}, run_json("inspect m")["checksum"])
    assert not rb.inspect(rb.load("m").fit(X, ~y)).provenance["notes"]
    slices = rb.evaluate(rb.load("m"), X, y, by=pd.array([1, None] * 20, "Int64")).slices
    assert {part["value"] for part in slices} == {"", "1"}
