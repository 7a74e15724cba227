"""Whole processes, start-up and reading included."""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import inputs
from sklearn.datasets import dump_svmlight_file
from timing import ROSENBLATT, check, command, environment, printed_accuracy, python, race, versus

TRAIN = """
import json, sys, joblib, pandas
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pandas.read_csv(sys.argv[1], engine=sys.argv[3])
y = X.pop("label")
model = make_pipeline(StandardScaler(), Perceptron(max_iter=10, tol=None)).fit(X, y)
joblib.dump(model, sys.argv[2])
print(json.dumps({"train_accuracy": model.score(X, y)}))
"""
PREDICT = """
import sys, joblib, pandas
X = pandas.read_csv(sys.argv[2]).drop(columns="label")
print("prediction", *joblib.load(sys.argv[1]).predict(X), sep="\\n")
"""
VOWPAL_WABBIT = """
import sys, vowpalwabbit
options = "--loss_function hinge --passes 10 --holdout_off -b 18 --quiet -k --cache_file".split()
data, cache, model = sys.argv[1:]
vowpalwabbit.Workspace(arg_list=["-d", data, *options, cache, "-f", model]).finish()
print("{}")
"""


def train(path, model, *flags):
    return command(ROSENBLATT, "train", path, "--epochs", 10, "-o", model, "--json", *flags)


def csv():
    with tempfile.TemporaryDirectory() as name:
        data, few, ours, theirs = (
            Path(name, file) for file in ("a.csv", "few.csv", "ours", "theirs")
        )
        inputs.write_csv(data, 1_000_000)
        contenders = {
            "rosenblatt": lambda: train(data, ours),
            "pandas (Arrow parser) + scikit-learn": lambda: python(TRAIN, data, theirs, "pyarrow"),
            "pandas (C parser) + scikit-learn": lambda: python(TRAIN, data, theirs, "c"),
        }
        own, *peers = race(contenders, score=printed_accuracy)
        peers.sort(key=lambda peer: peer.seconds)
        yield versus("`rosenblatt train`, CSV of 1,000,000 × 30", [own, *peers])
        with open(data) as file:
            few.write_text("".join(itertools.islice(file, 101)))
        contenders = {
            "rosenblatt": lambda: command(ROSENBLATT, "predict", ours, few),
            "joblib + scikit-learn": lambda: python(PREDICT, theirs, few),
        }
        yield versus("`rosenblatt predict`, 100 rows", race(contenders))


def svmlight():
    with tempfile.TemporaryDirectory() as name:
        data, theirs, cache, model = (
            Path(name, file) for file in ("a.svm", "a.vw", "cache", "model")
        )
        X, y = inputs.scattered()
        dump_svmlight_file(X, 2 * y - 1, str(data))
        with open(data) as source, open(theirs, "w") as target:
            target.writelines(line.replace(" ", " | ", 1) for line in source)
        contenders = {
            "rosenblatt": lambda: train(data, model),
            "Vowpal Wabbit": lambda: python(VOWPAL_WABBIT, theirs, cache, Path(name, "peer")),
            "rosenblatt, `--stream`": lambda: train(data, model, "--stream"),
        }
        results = race(contenders, 3, printed_accuracy)
        yield versus("`rosenblatt train`, the sparse case as text", results)
        yield check(
            "Peak memory of that sparse case with `--stream`", f"{results[2].memory:.0f} MB"
        )


def streaming():
    peaks, sizes = [], []
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            data = inputs.write_csv(Path(name, "a.csv"), 900_000, copies)
            train(inputs.write_csv(Path(name, "warm.csv"), 100), Path(name, "model"), "--stream")
            peaks.append(train(data, Path(name, "model"), "--stream").peak)
            sizes.append(f"{data.stat().st_size / 1e6:,.0f} MB")
    yield check(
        f"Peak memory of `train --stream` on CSVs of {' and '.join(sizes)}",
        f"{peaks[0]:.0f} MB and {peaks[1]:.0f} MB",
    )


def start():
    contenders = {
        "rosenblatt": lambda: command(ROSENBLATT, "--help"),
        "`import sklearn.linear_model`": lambda: command(
            sys.executable, "-c", "import sklearn.linear_model"
        ),
    }
    yield versus("`rosenblatt --help`", race(contenders, 9))
    with tempfile.TemporaryDirectory() as name:
        data, times = inputs.write_csv(Path(name, "a.csv"), 10_000), []
        for _ in range(2):
            begun = time.perf_counter()
            command(ROSENBLATT, "train", data, env=environment(NUMBA_CACHE_DIR=name))
            times.append(time.perf_counter() - begun)
    yield check(
        "Compiling in the first `train` of 10,000 rows",
        f"{times[0] - times[1]:.1f} s",
    )
