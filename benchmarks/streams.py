"""Predicting each row and then learning it, beside River. Needs ROSENBLATT_DATA."""

import json
import os
import tempfile
from pathlib import Path

import pandas as pd
from timing import ROSENBLATT, check, command, python, race, versus

import rosenblatt as rb

# Without `drop_zeros`, River would list every category that a row is not.
RIVER = """
from river import compose, linear_model, preprocessing
numbers = compose.Select(*NUMBERS) | preprocessing.StandardScaler()
words = compose.Discard(*NUMBERS) | preprocessing.OneHotEncoder(drop_zeros=True)
model = (numbers + words) | linear_model.LogisticRegression()
"""
RIVER_FILE = """
import json, sys
from river import stream
right = 0
pairs = stream.iter_csv(sys.argv[1], "income", dict.fromkeys(NUMBERS, float))
for rows, (x, y) in enumerate(pairs, 1):
    right += model.predict_one(x) == (y == ">50K")
    model.learn_one(x, y == ">50K")
print(json.dumps({"progressive_accuracy": right / rows}))
"""


def _adult():
    frame = pd.read_csv(Path(os.environ["ROSENBLATT_DATA"], "adult_train.csv"), na_filter=False)
    numbers = list(frame.select_dtypes("number"))
    return frame.sample(frac=1, random_state=0), f"NUMBERS = {numbers}\n{RIVER}"


def records():
    if "ROSENBLATT_DATA" not in os.environ:
        return
    frame, river = _adult()
    pairs = list(
        zip(frame.drop(columns="income").to_dict("records"), frame["income"] == ">50K", strict=True)
    )

    def ours():
        model, right = rb.TableModel().partial_fit(*pairs[0]), 0
        for x, y in pairs[1:]:
            right += model.predict(x)[0] == y
            model.partial_fit(x, y)
        return right / len(pairs)

    def theirs():
        exec(river, names := {})
        model, right = names["model"], 0
        for x, y in pairs:
            right += model.predict_one(x) == y
            model.learn_one(x, y)
        return right / len(pairs)

    results = race({"rosenblatt": ours, "River": theirs}, 3, float, per=len(pairs))
    yield versus("One Adult record: `TableModel.predict`, then `partial_fit`", results)


def _progressive(process):
    return json.loads(process.output)["progressive_accuracy"]


def files():
    if "ROSENBLATT_DATA" not in os.environ:
        return
    frame, river = _adult()
    with tempfile.TemporaryDirectory() as name:
        data, model = Path(name, "a.csv"), Path(name, "model")
        contenders = {
            "rosenblatt": lambda: command(
                ROSENBLATT, "learn", data, "-o", model, "--json", "--overwrite"
            ),
            "River": lambda: python(river + RIVER_FILE, data),
        }
        for copies in (1, 30):
            pd.concat([frame] * copies).to_csv(data, index=False)
            case = f"`rosenblatt learn`, {copies * len(frame):,} rows of Adult"
            yield versus(case, race(contenders, 3, _progressive))
        contenders = {
            "file": lambda: command(ROSENBLATT, "predict", model, data),
            "pipe": lambda: command("sh", "-c", f"cat {data} | {ROSENBLATT} predict {model} -"),
        }
        file, pipe = race(contenders, 3)
        ratio = pipe.seconds / file.seconds
        yield check("`predict` on a full pipe over a file, those rows", f"{ratio:.2f}× the time")
