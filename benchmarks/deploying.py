"""Starting, and answering one record, beside scikit-learn. Needs ROSENBLATT_DATA."""

import itertools
import os
import sys
import tempfile
from pathlib import Path

from timing import ROSENBLATT, command, environment, python, race, versus

PEER = "pandas + scikit-learn"
IRIS = """
import sys, joblib, pandas
from sklearn.linear_model import Perceptron
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
X = pandas.read_csv(sys.argv[1])
y = X.pop("label")
joblib.dump(make_pipeline(StandardScaler(), Perceptron()).fit(X, y), sys.argv[2])
"""
TEXT_MODEL = """
import sys, joblib, pandas
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
X = pandas.read_csv(sys.argv[1])
model = make_pipeline(TfidfVectorizer(sublinear_tf=True), LinearSVC()).fit(X["text"], X.iloc[:, -1])
model[-1].coef_ = model[-1].coef_.copy("F")  # or each call copies the weights
joblib.dump(model, sys.argv[2])
"""
OPENERS = {
    "rosenblatt": "import sys, rosenblatt; model = rosenblatt.load_predictor(sys.argv[1])",
    "joblib + scikit-learn": "import sys, joblib; model = joblib.load(sys.argv[1] + '.peer')",
}
ONE_TEXT = """
print(model.predict(["My card has not arrived yet"]))
"""
EACH_TEXT = """
import csv, time
texts = [row["text"] for row in csv.DictReader(open(sys.argv[2], encoding="utf-8"))]
model.predict(texts[:1])
start = time.perf_counter()
for text in texts:
    model.predict([text])
print((time.perf_counter() - start) / len(texts))
"""


def first_run():
    with tempfile.TemporaryDirectory() as name:
        data, numbers = Path(name, "iris.csv"), itertools.count()
        command(ROSENBLATT, "sample", "iris", "-o", data)

        def afresh():
            cache = environment(NUMBA_CACHE_DIR=f"{name}/cache{next(numbers)}")
            return command(ROSENBLATT, "train", data, "-o", Path(name, "model"), env=cache)

        contenders = {"rosenblatt": afresh, PEER: lambda: python(IRIS, data, Path(name, "peer"))}
        yield versus("`train` on iris, empty compile cache", race(contenders))


def one_text():
    if "ROSENBLATT_DATA" not in os.environ:
        return
    train, test = (
        Path(os.environ["ROSENBLATT_DATA"], f"banking77_{x}.csv") for x in ("train", "test")
    )
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "model")
        command(ROSENBLATT, "train", train, "-o", model)
        python(TEXT_MODEL, train, f"{model}.peer")

        def contenders(script):
            return {
                side: lambda opener=opener: command(
                    sys.executable, "-c", opener + script, model, test
                )
                for side, opener in OPENERS.items()
            }

        results = race(contenders(EACH_TEXT), 3, timer=lambda done: float(done.output))
        yield versus("One Banking77 text", results)
        yield versus(
            "Start Python, load that model, answer one text", race(contenders(ONE_TEXT), 5)
        )
