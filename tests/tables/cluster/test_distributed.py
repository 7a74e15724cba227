"""Real schedulers and worker processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import reference
from distributed import WorkerPlugin
from numpy.testing import assert_allclose, assert_array_equal
from problems import noisy, weights_of
from public_data import held_out
from reading import run_json
from scipy import sparse
from sklearn.base import clone

import rosenblatt as rb
from rosenblatt import InputError, distributed
from rosenblatt._tables.cluster import dataset
from rosenblatt._tables.cluster.connect import connect

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def three():
    with connect(3) as client:
        yield client


@pytest.fixture(scope="module")
def one():
    with connect(1) as client:
        yield client


def split(X, y, parts):
    rows = -(-len(y) // parts)
    return da.from_array(X, (rows, -1), asarray=False), da.from_array(y, rows)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        rb.Perceptron(max_iter=5),
        rb.Perceptron(max_iter=3, penalty="l2", class_weight={0: 2}),
        rb.Perceptron(tol=0.1),
        rb.AveragedPerceptron(max_iter=5),
    ],
    ids=repr,
)
def test_one_partition_is_one_machine(one, estimator, classes):
    X, y = noisy(classes=classes)
    model, local = (
        distributed.fit(clone(estimator), *split(X, y, 1), one),
        clone(estimator).fit(X, y),
    )
    assert_allclose(weights_of(model), weights_of(local), rtol=1e-12)
    assert_array_equal(model.history_["updates"], local.history_["updates"])
    assert_allclose(*(weights_of(m.partial_fit(X, y)) for m in (model, local)))


def test_equals_the_naive_mixing(one):
    X, y = noisy(250)
    last, mean = reference.mixed(
        [(X[at : at + 84], 2 * y[at : at + 84] - 1) for at in (0, 84, 168)], 4
    )
    for form, expected in ((rb.Perceptron, last), (rb.AveragedPerceptron, mean)):
        model = distributed.fit(form(shuffle=False, max_iter=4, margin=0), *split(X, y, 3), one)
        assert_allclose(weights_of(model)[0], expected)


def test_the_number_of_workers_does_not_matter(one, three):
    data = split(*noisy(2000, classes=3), 11)
    assert_array_equal(
        *(
            weights_of(distributed.fit(rb.AveragedPerceptron(max_iter=4), *data, c))
            for c in (one, three)
        )
    )


def test_sparse_blocks_and_frames(three):
    X, y = noisy(400, 3, classes=3)
    labels, model = np.array(["a", "b", "c"])[y], rb.AveragedPerceptron(max_iter=3)
    expected = distributed.fit(clone(model), *split(X, labels, 4), three)
    blocks, targets = split(X, labels, 4)
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("uvw")).assign(y=labels), npartitions=4)
    for rows, column in (
        (blocks.map_blocks(sparse.csr_array), targets),
        (frame[list("uvw")], frame["y"]),
    ):
        fitted = distributed.fit(clone(model), rows, column, three)
        assert_allclose(weights_of(fitted), weights_of(expected))
        lazy = distributed.predict(fitted, rows)
        assert three.compute(lazy).result().tolist() == expected.predict(X).tolist()
    assert list(fitted.feature_names_in_) == list("uvw")


def test_converged_only_after_a_clean_epoch_everywhere(three):
    X, y = rb.datasets.separable(400, 4)
    model = distributed.fit(rb.Perceptron(), *split(X, y, 4), three)
    assert (model.converged_, model.history_["updates"][-1], model.score(X, y)) == (True, 0, 1)
    X[-1], y[-1] = X[0], -y[0]  # each shard alone may still be separable
    assert not distributed.fit(rb.Perceptron(max_iter=15), *split(X, y, 4), three).converged_


@pytest.mark.parametrize(
    ("estimator", "name"),
    [
        (rb.PocketPerceptron(), "pocket"),
        (rb.Perceptron(early_stopping=True), "early_stopping"),
        (rb.Perceptron(penalty="l1"), "L1"),
    ],
)
def test_refusals(estimator, name):
    with pytest.raises(InputError, match=f"{name}.* cannot be distributed"):
        distributed.fit(estimator, *split(*noisy(), 2))


def test_a_worker_killed_mid_epoch(tmp_path):
    class Killer(WorkerPlugin):
        """Kills the first worker to start its sixth shard's epoch."""

        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing" and "shard_epoch" in str(key)
            if self.started == 6 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)

    data, model = split(*noisy(1000, classes=3), 6), rb.AveragedPerceptron(max_iter=6)
    with connect(2) as client:
        expected = weights_of(distributed.fit(model, *data, client))
        client.register_plugin(Killer())
        assert_array_equal(weights_of(distributed.fit(model, *data, client)), expected)
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("name", ["adult", "letter"])
def test_accuracy_with_eight_partitions(three, data, name, by_class):
    X, y, *test = held_out(data, name)
    order = np.argsort(y, kind="stable") if by_class else np.arange(len(y))
    model = distributed.fit(
        rb.AveragedPerceptron(), *split(X[order], y[order].astype(str), 8), three
    )
    assert model.score(*test) >= rb.AveragedPerceptron().fit(X, y).score(*test) - 0.005


def test_a_local_cluster_listens_on_loopback_only(three):
    processes = [psutil.Process(), *map(psutil.Process, three.run(os.getpid).values())]
    listening = {c.laddr.ip for p in processes for c in p.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    assert not three.cluster.scheduler.http_application.applications  # no dashboard


@pytest.fixture
def folder(tmp_path):
    """Four files, sorted by class, whose categories differ."""
    X, y = noisy(800, 3, classes=3)
    frame = (
        pd.DataFrame(X, columns=list("uvw"))
        .assign(kind=[f"k{i % 2 + c}" for i, c in enumerate(y)], label=y)
        .sort_values("label")
    )
    (tmp_path / "data").mkdir()
    for part in range(4):
        frame[200 * part : 200 * part + 200].to_csv(
            tmp_path / "data" / f"part-{part}.csv", index=False
        )
    return frame


def test_train_on_a_folder(cli, folder, three, tmp_path):
    common = ("train", "data", "--epochs", 6, "--holdout", 0.2, "--json")
    local = json.loads(cli(*common, "--workers", 1, "-o", "a").stdout)
    remote = json.loads(cli(*common, "--scheduler", three.scheduler.address, "-o", "b").stdout)
    assert local == remote
    assert (local["rows"] + local["test_rows"], local["features"]) == (800, 7)
    assert local["test_accuracy"] >= json.loads(cli(*common).stdout)["test_accuracy"] - 0.05
    assert_array_equal(*(rb.load(tmp_path / name).decision_function(folder) for name in "ab"))


def test_many_small_files_share_a_shard(folder, three, tmp_path, monkeypatch):
    def counting(client, shards, *arguments):
        counts.append(len(shards))
        return balanced(client, shards, *arguments)

    counts, balanced = [], dataset.balanced
    monkeypatch.setattr(dataset, "balanced", counting)
    monkeypatch.setattr(dataset, "MOST_SHARDS", 2)
    result = run_json(f"train --scheduler {three.scheduler.address}", tmp_path / "data")
    assert (counts, result["rows"]) == ([2], 800)
    assert result["train_accuracy"] > 0.75


def test_parquet_and_resuming(cli, folder, three, tmp_path):
    folder.to_parquet(tmp_path / "parts", partition_cols=["kind"], index=False)
    common = ("train", "parts", "--label", "label", "--scheduler", three.scheduler.address)
    cli(*common, "--epochs", 6, "-o", "whole")
    cli(*common, "--epochs", 2, "--checkpoint", "saved", "--checkpoint-every", 0)
    assert (
        "after 2"
        in cli(*common, "--epochs", 6, "--checkpoint", "saved", "--resume", "-o", "resumed").stderr
    )
    assert_array_equal(
        *(rb.load(tmp_path / name).decision_function(folder) for name in ("whole", "resumed"))
    )


def test_a_bad_cell_on_a_worker(cli, folder, tmp_path):
    with open(tmp_path / "data" / "part-2.csv", "a") as file:
        file.write("1,3.l,1,k0,0\n")
    message = cli("train", "data", "--workers", 1, code=2).stderr.splitlines()[-1]
    assert "part-2.csv: line 202, column 'v': '3.l'" in message


def test_no_scheduler_or_no_dask(cli, folder, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "dask scheduler" in cli("train", "data", "--scheduler", address, code=2).stderr
    script = "import sys; sys.modules['distributed'] = None; import rosenblatt.__main__"
    done = subprocess.run(
        [sys.executable, "-c", script, "train", "data", "--workers", "1"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    assert 'pip install ".[dask]"' in done.stderr


@pytest.mark.parametrize(
    "prepare",
    [lambda d: d, lambda d: d[d["u"] > -1], lambda d: d.sort_values("v"), lambda d: d.shuffle("w")],
    ids=["files", "filter", "sort", "shuffle"],
)
def test_frames_that_come_from_files(three, tmp_path, prepare):
    X, y = rb.datasets.separable(800, 3, margin=0.3)
    frame = pd.DataFrame(X, columns=list("uvw")).assign(y=y, **{f"pad{j}": 0 for j in range(8)})
    dd.from_pandas(frame, npartitions=8).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    with three.as_current():
        d = prepare(dd.read_parquet(tmp_path))
        for estimator in (rb.AveragedPerceptron(max_iter=3), rb.TableModel(rb.Perceptron())):
            model = distributed.fit(estimator, d[list("uvw")], d["y"], three)
            assert model.score(frame[list("uvw")], y) > 0.98
