"""Whole processes on tables of text and of categories."""

import functools
import os
import tempfile
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
import xlwt
from commands import train
from timing import ROSENBLATT, check, command, printed_accuracy, python, race, versus

TEXT_TRAIN = """
import json, sys, joblib, pandas
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier
frame = pandas.read_csv(sys.argv[1])
hasher = HashingVectorizer(n_features=2**18, alternate_sign=False, binary=True)
X = hasher.transform(frame["text"])
model = SGDClassifier(max_iter=10, tol=None).fit(X, frame["label"])
joblib.dump((hasher, model), sys.argv[2])
print(json.dumps({"train_accuracy": model.score(X, frame["label"])}))
"""
TEXT_PREDICT = """
import sys, joblib, pandas
hasher, model = joblib.load(sys.argv[1])
labels = model.predict(hasher.transform(pandas.read_csv(sys.argv[2])["text"]))
pandas.DataFrame({"prediction": labels}).to_csv(sys.stdout, index=False)
"""
FASTTEXT = """
import sys, fasttext
fasttext.train_supervised(sys.argv[1], epoch=10, thread=2, verbose=0).save_model(sys.argv[2])
print("{}")
"""
CATEGORIES_TRAIN = """
import json, sys, joblib, pandas
from sklearn.compose import make_column_transformer
from sklearn.linear_model import SGDClassifier
from sklearn.preprocessing import OneHotEncoder, StandardScaler
X = pandas.read_csv(sys.argv[1], engine=sys.argv[3])
y = X.pop("label")
numbers = list(X.select_dtypes("number"))
encoder = make_column_transformer(
    (StandardScaler(), numbers), remainder=OneHotEncoder(handle_unknown="ignore")
)
X = encoder.fit_transform(X)
model = SGDClassifier(max_iter=10, tol=None).fit(X, y)
joblib.dump((encoder, model), sys.argv[2])
print(json.dumps({"train_accuracy": model.score(X, y)}))
"""
FORMAT_TRAIN = """
import json, sys, numpy, pandas, scipy.io.arff
from sklearn.linear_model import Perceptron
from sklearn.preprocessing import scale
frame = pandas.DataFrame(eval(sys.argv[1])(sys.argv[2]))
X, y = scale(frame.iloc[:, :-1]), frame.iloc[:, -1]
print(json.dumps({"train_accuracy": Perceptron(max_iter=10, tol=None).fit(X, y).score(X, y)}))
"""


def text():
    with tempfile.TemporaryDirectory() as name:
        data, lines, ours, theirs, vectors = (Path(name, file) for file in "abcde")
        frame = inputs.texts(200_000)
        frame.to_csv(data, index=False)
        lines.write_text("".join("__label__" + frame["label"] + " " + frame["text"] + "\n"))
        peer = "pandas + `HashingVectorizer` + `SGDClassifier`"
        contenders = {
            "rosenblatt": lambda: train(data, ours),
            peer: lambda: python(TEXT_TRAIN, data, theirs),
            "fastText, two threads": lambda: python(FASTTEXT, lines, vectors),
            "rosenblatt, fastText's format": lambda: train(lines, Path(name, "f")),
        }
        own, hashing, fasttext, own_lines = race(contenders, 3, printed_accuracy)
        yield versus("`rosenblatt train`, 200,000 texts of 40 words", [own, hashing])
        yield versus("The same", [own, fasttext])
        yield versus("The same, from fastText's format", [own_lines, fasttext])
        contenders = {
            "rosenblatt": lambda: command(ROSENBLATT, "predict", ours, data),
            peer: lambda: python(TEXT_PREDICT, theirs, data),
        }
        yield versus("`rosenblatt predict`, those texts", race(contenders, 3))


def categories():
    with tempfile.TemporaryDirectory() as name:
        data, ours, theirs = (Path(name, file) for file in ("a.csv", "ours", "theirs"))
        inputs.write_categories(data, 2_000_000)
        peer = "pandas ({} parser) + `OneHotEncoder` + `SGDClassifier`"
        contenders = {
            "rosenblatt": lambda: train(data, ours),
            "streamed": lambda: train(data, ours, "--stream"),
            peer.format("Arrow"): lambda: python(CATEGORIES_TRAIN, data, theirs, "pyarrow"),
            peer.format("C"): lambda: python(CATEGORIES_TRAIN, data, theirs, "c"),
        }
        own, streamed, *peers = race(contenders, 3, printed_accuracy)
    peers.sort(key=lambda result: result.seconds)
    case = "`rosenblatt train`, 2,000,000 rows of 16 categories and 6 numbers"
    yield versus(case, [own, *peers])
    ratio = streamed.seconds / own.seconds
    yield check(
        "`train --stream` over `train`, on those 2,000,000 rows",
        f"{ratio:.2f}× the time, in {streamed.memory:,.0f} MB",
    )


def many_classes():
    if not (folder := os.environ.get("ROSENBLATT_DATA")):
        return
    with tempfile.TemporaryDirectory() as name:
        data, model = Path(folder, "banking77_train.csv"), Path(name, "model")
        peaks = [train(data, model).peak for _ in range(2)][1:]  # the first may have to compile
        peaks.append(command(ROSENBLATT, "inspect", model).peak)
    yield check(
        "Peak memory of `train` and of `inspect` on Banking77",
        f"{peaks[0]:.0f} MB and {peaks[1]:.0f} MB",
    )


def _write_arff(frame, path):
    head = "".join(f"@attribute {name} numeric\n" for name in frame)
    path.write_text(f"@relation a\n{head}@data\n{frame.to_csv(index=False, header=False)}")


def _write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("a")
    for i, row in enumerate([list(frame), *frame.to_numpy().tolist()]):
        for j, cell in enumerate(row):
            sheet.write(i, j, cell)
    book.save(path)


READ_WORKBOOK = "lambda path: pandas.read_excel(path, engine='calamine')"
# By suffix: the rows, how to write them, and the peer's fastest way to read them.
FORMATS = {
    "parquet": (200_000, lambda frame, path: frame.to_parquet(path), "pandas.read_parquet"),
    "npy": (200_000, lambda frame, path: np.save(path, frame.to_numpy()), "numpy.load"),
    "jsonl": (
        200_000,
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        "lambda path: pandas.read_json(path, lines=True, engine='pyarrow')",
    ),
    "arff": (200_000, _write_arff, "lambda path: scipy.io.arff.loadarff(path)[0]"),
    "csv.gz": (
        200_000,
        lambda frame, path: frame.to_csv(path, index=False),
        "lambda path: pandas.read_csv(path, engine='pyarrow')",
    ),
    "xlsx": (20_000, lambda frame, path: frame.to_excel(path, index=False), READ_WORKBOOK),
    "xls": (20_000, _write_xls, READ_WORKBOOK),
    "ods": (20_000, lambda frame, path: frame.to_excel(path, index=False), READ_WORKBOOK),
}


def formats():
    for suffix, (rows, write, read) in FORMATS.items():
        X, y = inputs.dense(rows, 30)
        with tempfile.TemporaryDirectory() as name:
            data, model = Path(name, f"a.{suffix}"), Path(name, "model")
            write(pd.DataFrame(X.round(4)).add_prefix("x").assign(label=y), data)
            contenders = {
                "rosenblatt": functools.partial(train, data, model),
                "pandas + scikit-learn": functools.partial(python, FORMAT_TRAIN, read, data),
            }
            results = race(contenders, 3, printed_accuracy)
        yield versus(f"`rosenblatt train`, `.{suffix}` of {rows:,} × 30", results)
