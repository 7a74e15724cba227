"""Several labels on a row, as whole commands. Needs ROSENBLATT_DATA."""

import json
import os
import tempfile
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
from timing import ROSENBLATT, check, command, python, race, versus, with_fasttext

# Each peer trains on the first file and prints its precision at 1 on the second.
FASTTEXT = """
import fasttext, json, sys
options = dict(loss="ova", lr=0.5, epoch=25, dim=50, thread=2, verbose=0)  # as in its tutorial
model = fasttext.train_supervised(sys.argv[1], **options)
model.save_model(sys.argv[3])
print(json.dumps({"test_precision_at_1": model.test(sys.argv[2])[1]}))
"""
LINEAR_SVC = r"""
import joblib, json, re, sys
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.svm import LinearSVC
def read(path):
    lines = open(path, encoding="utf-8").readlines()
    label = re.compile(r"__label__(\S+)")
    return [label.sub("", line) for line in lines], list(map(label.findall, lines))
(texts, labels), (tests, truth) = map(read, sys.argv[1:3])
words, binarizer = TfidfVectorizer(sublinear_tf=True), MultiLabelBinarizer(sparse_output=True)
model = OneVsRestClassifier(LinearSVC(), n_jobs=2)
model.fit(words.fit_transform(texts), binarizer.fit_transform(labels))
joblib.dump((words, model), sys.argv[3])
best = binarizer.classes_[model.decision_function(words.transform(tests)).argmax(axis=1)]
print(json.dumps({"test_precision_at_1": sum(map(list.__contains__, truth, best)) / len(best)}))
"""


def in_fasttext_format(name, part, folder):
    """In lower case and with its punctuation apart, as fastText's tutorial advises."""
    source = next(Path(os.environ["ROSENBLATT_DATA"]).glob(f"{name}_{part}.*"))
    if name == "cooking":
        lines = pd.read_csv(source, sep="\0", header=None, quoting=3)[0]
        labels, texts = lines.str.extract(r"^((?:__label__\S+ )+)(.*)").T.to_numpy()
    else:
        texts, lists = pd.read_csv(source).T.to_numpy()
        labels = ["".join(f"__label__{x} " for x in cell.split(",")) for cell in lists]
    spaced = pd.Series(texts).str.lower().str.replace(r"([.!?,'/()])", r" \1 ", regex=True)
    path = folder / f"{part}.txt"
    path.write_text("".join(f"{a}{b}\n" for a, b in zip(labels, spaced, strict=True)), "utf-8")
    return path


def metrics_of(process):
    return json.loads(process.output.splitlines()[-1])


def _on(name, title, folder):
    files = [in_fasttext_format(name, part, folder) for part in ("train", "test")]
    ours = ROSENBLATT, "train", files[0], "--test", files[1], "-o", folder / "model", "--json"
    contenders = {
        "rosenblatt": lambda: command(*ours),
        "fastText `ova`": lambda: with_fasttext(FASTTEXT, *files, folder / "peer"),
        "TF-IDF + `LinearSVC`": lambda: python(LINEAR_SVC, *files, folder / "peer"),
    }
    plain, *peers = race(contenders, 3, lambda x: metrics_of(x)["test_precision_at_1"])
    yield versus(f"`rosenblatt train` on {title}, with several labels", [plain, peers[0]])
    yield versus("The same", [plain, peers[1]])
    f1s = "{test_micro_f1:.3f} and {test_macro_f1:.3f}".format(**metrics_of(plain.value))
    yield check(f"Micro and macro F1 on {title}", f1s)


def public():
    for name, title in {"cooking": "Cooking", "goemotions": "GoEmotions"}.items():
        if "ROSENBLATT_DATA" in os.environ:
            with tempfile.TemporaryDirectory() as folder:
                yield from _on(name, title, Path(folder))


def many():
    """Each of 5,000 labels is a pair of words."""
    generator, peaks = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as name:
        data, model = Path(name, "a.txt"), Path(name, "model")
        for rows in (50_000, 200_000):
            with data.open("w") as file:
                for labels in inputs.zipf(5000, (rows, 3), generator).tolist():
                    print(*(f"__label__{x} a{x % 97} b{x % 499}" for x in labels), file=file)
            commands = (
                ("train", data, "--epochs", 2, "-o", model),
                ("evaluate", model, data),
                ("predict", model, data, "-o", Path(name, "out.csv")),
            )
            peaks.append(", ".join(f"{command(ROSENBLATT, *x).peak:.0f}" for x in commands))
    yield check(
        "Peak MB of `train`, `evaluate` and `predict`, with 5,000 labels",
        f"{peaks[0]} on 50,000 texts; {peaks[1]} on 200,000",
    )
