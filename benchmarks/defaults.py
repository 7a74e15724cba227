"""The run with no flags, beside peers at their own defaults. Needs ROSENBLATT_DATA."""

import os
import resource
import tempfile
import time
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
from commands import TRAIN
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from timing import ROSENBLATT, check, command, printed_accuracy, python, race, versus

import rosenblatt as rb
from rosenblatt._tables.data.sources import ON_DISK_FROM

READ = "import sys, pyarrow.csv; pyarrow.csv.read_csv(sys.argv[1]); print('{}')"


def parts_of(name):
    folder = Path(os.environ["ROSENBLATT_DATA"])
    frames = (pd.read_csv(next(folder.glob(f"{name}_{x}.*"))) for x in ("train", "test"))
    return [frame.set_axis(["text", "label"], axis=1) for frame in frames]


def text_accuracies(train, test):
    peer = make_pipeline(
        TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|[^\w\s]"), LinearSVC()
    ).fit(train.text, train.label)
    return rb.TableModel().fit(train, "label").score(test, "label"), peer.score(
        test.text, test.label
    )


def pair(accuracies):
    return "{:.3f}; the peer {:.3f}".format(*np.mean(accuracies, axis=0))


def accuracy():
    train, test = parts_of("banking77")
    for size in (5, 20):
        draws = (train.groupby("label").sample(size, random_state=seed) for seed in range(5))
        accuracies = [text_accuracies(draw, test) for draw in draws]
        yield check(f"Banking77, {size} rows a class, mean of five draws", pair(accuracies))
    yield check("Banking77, all rows", pair([text_accuracies(train, test)]))
    single = (frame[~frame.label.str.contains(",")] for frame in parts_of("goemotions"))
    yield check("GoEmotions' rows of one label", pair([text_accuracies(*single)]))
    accuracies = []
    for seed in range(5):
        generator = np.random.default_rng(seed)
        y = generator.integers(2, size=5600)
        X = generator.standard_normal((5600, 256)) + np.outer(y, np.full(256, 2.2 / 16))
        models = rb.TableModel(), LogisticRegression(C=0.01)
        accuracies.append([one.fit(X[:600], y[:600]).score(X[600:], y[600:]) for one in models])
    yield check("600 × 256, two Gaussians, beside `LogisticRegression(C=0.01)`", pair(accuracies))


def tables():
    """A small table is cross-validated on five folds. Of a large one, every fifth row is tested."""
    numbers = make_column_selector(dtype_include="number")
    encoder = make_column_transformer(
        (StandardScaler(), numbers), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    models = {
        "no flags": rb.TableModel(),
        "logistic regression": make_pipeline(encoder, LogisticRegression(max_iter=1000)),
        "`auto`": rb.TableModel(auto=True),
        "LightGBM": LGBMClassifier(verbose=-1),
    }
    accuracies, seconds = {}, dict.fromkeys(models, 0.0)
    for path in sorted(Path(os.environ["ROSENBLATT_DATA"], "tables").glob("*.csv")):
        X = pd.read_csv(path).sample(frac=1, random_state=0)
        y = X.pop(X.columns[-1])
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        tests = [np.arange(len(X)) % 5 == fold for fold in range(5 if len(X) < 2000 else 1)]
        for name, model in models.items():
            start = time.perf_counter()
            scores = [model.fit(X[~test], y[~test]).score(X[test], y[test]) for test in tests]
            accuracies.setdefault(name, {})[path.stem] = np.mean(scores)
            seconds[name] += time.perf_counter() - start
    results = pd.DataFrame(accuracies)
    means = (f"{name} {results[name].mean():.3f} in {seconds[name]:.0f} s" for name in models)
    yield check(f"{len(results)} tables, mean accuracy", "; ".join(means))
    for table, row in results.iterrows():
        yield check(f"The table {table}", "; ".join(f"{name} {row[name]:.3f}" for name in models))


def large():
    with tempfile.TemporaryDirectory() as name:
        data, model = inputs.write_csv(Path(name, "a.csv"), 2_000_000), Path(name, "model")
        at_defaults = TRAIN.replace("max_iter=10, tol=None", "")
        contenders = {
            "rosenblatt": lambda: command(ROSENBLATT, "train", data, "-o", model, "--json"),
            "pandas + scikit-learn": lambda: python(at_defaults, data, Path(name, "peer"), "c"),
            "Arrow, only reading it": lambda: python(READ, data),
        }
        case = "`rosenblatt train`, CSV of 2,000,000 × 30, each at its defaults"
        yield versus(case, race(contenders, score=printed_accuracy))


def beyond_memory():
    """The file is ten times the size from which rows go to disk by themselves."""
    with tempfile.TemporaryDirectory() as name:
        data = inputs.write_csv(Path(name, "a.csv"), 1_000_000, copies=48)
        size = data.stat().st_size
        assert size > 9.9 * ON_DISK_FROM
        start = time.perf_counter()
        process = command(
            *(ROSENBLATT, "train", data, "--json"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)),
        )
        yield check(
            f"`train` with no flags on a CSV of {size / 1e9:.1f} GB, under a cap of 2 GB",
            f"{time.perf_counter() - start:.0f} s, {process.peak:.0f} MB, "
            f"accuracy {printed_accuracy(process):.3f}",
        )


def suggestions():
    train, test = parts_of("banking77")
    accuracies = []
    for seed in range(5):
        chosen = train.groupby("label").sample(5, random_state=seed)
        drawn = pd.concat([chosen, train.drop(chosen.index).sample(900, random_state=seed)])
        for _ in range(3):
            pool, model = train.drop(chosen.index), rb.TableModel().fit(chosen, "label")
            chosen = pd.concat([chosen, pool.iloc[rb.suggest(model, pool[["text"]], 300)]])
        accuracies.append(
            [rb.TableModel().fit(rows, "label").score(test, "label") for rows in (chosen, drawn)]
        )
    suggested, random = np.mean(accuracies, axis=0)
    yield check(
        "Banking77 from five rows a class: three rounds of 300 suggested rows",
        f"{suggested:.3f}; 900 random rows {random:.3f}",
    )
