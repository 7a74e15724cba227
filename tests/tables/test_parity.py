"""Each step of a model's life gives one result: by the command line, Python, the server or Dask."""

import json
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reading import run, run_json
from serving import TOKEN
from starlette.testclient import TestClient

import rosenblatt as rb
from rosenblatt import distributed
from rosenblatt._tables.cluster.connect import connect

# By job: its flags, and the same as arguments in Python.
JOBS = {
    "one label": ("--threshold f1", {"threshold": "f1"}),
    "several labels": (
        "--multi-label --algorithm averaged",
        {"estimator": rb.AveragedPerceptron(), "multi_label": True},
    ),
    "auto": ("--auto", {"auto": True}),
    "auto, with the usual epochs named": (
        "--auto --epochs 30",
        {"estimator": rb.AveragedPerceptron(max_iter=30), "auto": True},
    ),
    "weights, groups and times": (
        "--probability --weight count --group patient --time day",
        {"probability": True, "weight": "count", "group": "patient", "time": "day"},
    ),
}


def table(rows, seed, several=False):
    """A class that depends on a band of sizes, so that `auto` has something to find."""
    generator = np.random.default_rng(seed)
    size, shop = generator.normal(0, 1, rows).round(3), generator.choice(["n", "s", "w"], rows)
    is_large = (np.abs(size) > 0.7) ^ (generator.random(rows) < 0.05)
    labels = np.where(is_large, "far", "near")
    if several:
        labels = np.char.add(labels, np.where(shop == "n", ",north", ""))
    day = generator.integers(0, 60, rows)
    return pd.DataFrame(
        {
            "size": size,
            "shop": shop,
            "count": generator.integers(1, 4, rows),
            "patient": [f"p{k}" for k in day // 3 * 5 + generator.integers(0, 8, rows)],
            "day": day,
            "y": labels,
        }
    )


@pytest.fixture(scope="module")
def cluster():
    with connect(None, threads=True) as client:
        yield client


@pytest.fixture(scope="module", params=JOBS)
def job(request, tmp_path_factory):
    """Works in a folder with the files train.csv and new.csv, and the model that `train` made."""
    flags, arguments = JOBS[request.param]
    several = "multi_label" in arguments
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("parity"))
        frames = table(600, 0, several), table(200, 1, several)
        for name, frame in zip(("train.csv", "new.csv"), frames, strict=True):
            frame.to_csv(name, index=False)
        run(f"train train.csv -o m {flags}")
        yield flags, arguments, *frames


def assert_same(model, other, frame):
    models = [rb.load(m) if isinstance(m, str) else m for m in (model, other)]
    assert_allclose(*(m.decision_function(frame) for m in models), atol=1e-8)
    assert models[0].predict(frame).tolist() == models[1].predict(frame).tolist()
    assert rb.inspect(models[0]).settings == rb.inspect(models[1]).settings


def server_of(path):
    app = rb.asgi_app(path, learn=True, token=TOKEN)
    return TestClient(app, headers={"Authorization": f"Bearer {TOKEN}"})


def test_fitting(job, cluster):
    flags, arguments, train, new = job
    assert_same("m", rb.TableModel(**arguments).fit(train, "y"), new)
    on_dask = rb.TableModel(**arguments)
    distributed.fit(on_dask, dd.from_pandas(train, npartitions=1), "y", cluster)
    run(f"train train.csv -o on-dask --scheduler {cluster.scheduler.address} {flags}")
    assert_same("on-dask", on_dask, new)
    assert_same("m", on_dask, new)


def test_the_epochs_are_those_named_or_else_those_chosen(job):
    flags, *_ = job
    epochs = run_json("inspect m")["epochs"]
    if "--epochs" in flags:
        assert epochs == 30 and (rb.load("m").conjunctions or rb.load("m").bins)
    elif "--multi-label" in flags or "--auto" in flags:
        assert epochs in (10, 20)


def test_predicting(job, cluster):
    *_, new = job
    model = rb.load("m")
    expected = model.predict(new).tolist()
    answers = run_json("predict m new.csv")["predictions"]
    assert [answer["prediction"] for answer in answers] == expected
    with TestClient(rb.asgi_app("m"), base_url="http://localhost") as server:
        served = server.post("/predict", json=new.drop(columns="y").to_dict("records")).json()
    assert [answer["prediction"] for answer in served] == expected
    on_dask = distributed.predict(model, dd.from_pandas(new, npartitions=3))
    assert cluster.compute(on_dask).result().tolist() == expected


def test_evaluating_and_inspecting(job):
    *_, new = job
    model = rb.load("m")
    for command, result in (
        ("evaluate m new.csv", rb.evaluate(model, new, "y")),
        ("inspect m", rb.inspect(model)),
    ):
        assert json.loads(json.dumps(result.to_dict())) == run_json(command)
        assert f"{result}\n" == run(command)


def test_calibrating(job):
    *_, new = job
    run("calibrate m new.csv -o calibrated")
    model = rb.load("m").calibrate(new, "y")
    assert_same("calibrated", model, new)
    assert_allclose(rb.load("calibrated").predict_proba(new), model.predict_proba(new))


def test_learning_more(job):
    _, arguments, train, new = job
    run("learn new.csv --from-model m -o learnt")
    assert_same("learnt", rb.load("m").partial_fit(new, "y"), train)
    assert_same("learnt", rb.TableModel(**arguments).fit(train, "y").partial_fit(new, "y"), train)
    Path("served").write_bytes(Path("m").read_bytes())
    with server_of("served") as server:
        assert server.post("/learn", json=new.to_dict("records")).status_code == 200
    assert_same("learnt", "served", train)


def test_suspects(job):
    flags, _, train, _ = job
    if "--multi-label" in flags:
        with pytest.raises(rb.InputError, match="needs one label a row"):
            run(f"train train.csv --suspects s.csv {flags}")
        with pytest.raises(rb.InputError, match="needs one label a row"):
            rb.suspects(rb.load("m"), train, "y")
        return
    run(f"train train.csv --suspects s.csv {flags}")
    listed, found = pd.read_csv("s.csv"), pd.DataFrame(rb.suspects(rb.load("m"), train, "y"))
    assert (listed["line"] - 2).tolist() == found["row"].tolist() != []
    assert listed["prediction"].tolist() == found["prediction"].tolist()
    assert_allclose(listed["margin"], found["margin"], rtol=1e-5)
