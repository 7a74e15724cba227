"""Hundreds to tens of thousands of classes. Needs ROSENBLATT_DATA."""

import json
import os
import resource
import tempfile
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits
from timing import ROSENBLATT, Result, check, command, python, race, versus, with_fasttext

import rosenblatt as rb

# Each peer prints the CPU time of its training alone, and its accuracy.
OMIKUJI = """
import json, sys, time, omikuji, pandas
from sklearn.feature_extraction.text import TfidfVectorizer
train, test = (pandas.read_csv(path, na_filter=False) for path in sys.argv[1:3])
words = TfidfVectorizer(sublinear_tf=True)
X, tests = words.fit_transform(train.iloc[:, 0]), words.transform(test.iloc[:, 0])
y, classes = pandas.factorize(train.iloc[:, -1])
def pairs(M, i):
    row = slice(*M.indptr[i : i + 2])
    return sorted(zip(M.indices[row].tolist(), M.data[row].tolist()))
with open(sys.argv[3], "w") as file:
    print(*X.shape, len(classes), file=file)
    for i, label in enumerate(y):
        print(label, *(f"{j}:{x:.5f}" for j, x in pairs(X, i)), file=file)
start = time.process_time()
model = omikuji.Model.train_on_data(sys.argv[3], n_threads=2)
seconds = time.process_time() - start
best = [[classes[k] for k, _ in model.predict(pairs(tests, i), top_k=5)] for i in range(len(test))]
truth = test.iloc[:, -1].tolist()
print(json.dumps({
    "seconds": seconds,
    "accuracy": sum(top[:1] == [t] for top, t in zip(best, truth)) / len(truth),
    "top_5_accuracy": sum(t in top for top, t in zip(best, truth)) / len(truth),
}))
"""
FASTTEXT = """
import fasttext, json, sys, time, pandas
for path, name in zip(sys.argv[1:3], ("train", "test")):
    frame = pandas.read_csv(path, na_filter=False).sample(frac=1, random_state=0)
    lines = "__label__" + frame.iloc[:, -1] + " " + frame.iloc[:, 0].str.split().str.join(" ")
    open(f"{sys.argv[3]}.{name}", "w", encoding="utf-8").write("\\n".join(lines))
start = time.process_time()
options = dict(minn=1, maxn=4, dim=16, epoch=5, lr=1.0, thread=2, verbose=0)
model = fasttext.train_supervised(f"{sys.argv[3]}.train", **options)
seconds = time.process_time() - start
print(json.dumps({"seconds": seconds, "accuracy": model.test(f"{sys.argv[3]}.test")[1]}))
"""


def cpu_timed(*words):
    """The CPU seconds of a whole command, and the finished process."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = command(ROSENBLATT, *words)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, process


def ours(train, test, model, *flags):
    seconds, process = cpu_timed("train", train, "-o", model, *flags)
    metrics = json.loads(command(ROSENBLATT, "evaluate", model, test, "--json").output)
    return Result("rosenblatt", [seconds], process.peak, metrics["accuracy"], metrics)


def theirs(name, process):
    metrics = json.loads(process.output.splitlines()[-1])
    return Result(name, [metrics["seconds"]], process.peak, metrics["accuracy"], metrics)


def files_of(name):
    return [Path(os.environ["ROSENBLATT_DATA"], f"{name}_{x}.csv.gz") for x in ("train", "test")]


def onet():
    files = files_of("onet")
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "model")
        command(ROSENBLATT, "train", files[0], "--abstain", 0.9)  # it compiles
        results = [ours(*files, model), theirs("Omikuji", python(OMIKUJI, *files, Path(name, "x")))]
        yield versus("O*NET, 1,016 classes, in CPU time", results)
        top = (f"{result.value['top_5_accuracy']:.3f}" for result in results)
        yield check("Top-5 accuracy on O*NET", "; Omikuji ".join(top))
        small = ours(*files, model, "--abstain", 0.9, "--max-size", "1MB")
        yield check(
            "O*NET with `--abstain 0.9 --max-size 1MB`",
            f"{small.seconds:.1f} s of CPU, {small.memory:.0f} MB, accuracy {small.accuracy:.3f}",
        )


def languages():
    files, flags = files_of("languages"), ("--char-ngrams", "1-4", "--epochs", 5)
    with tempfile.TemporaryDirectory() as name:
        model = Path(name, "model")
        command(ROSENBLATT, "train", files[0], *flags, "--abstain", 0.99)  # it compiles
        careful = ours(*files, model, *flags, "--abstain", 0.99)
        peer = theirs("fastText, `dim=16`", with_fasttext(FASTTEXT, *files, Path(name, "x")))
        yield versus("79 languages, in CPU time", [ours(*files, model, *flags), peer])
        yield check(
            "The same with `--abstain 0.99`",
            f"{careful.memory:.0f} MB, accuracy {careful.accuracy:.3f}",
        )


def zipf():
    """Each class has three words of its own, of which a text has two, among three common ones."""
    generator, rows, measured = np.random.default_rng(0), 1_000_000, []
    with tempfile.TemporaryDirectory() as name:
        data, few, model = (Path(name, file) for file in ("a.csv", "few.csv", "model"))
        for classes in (5000, 50_000):
            y = inputs.zipf(classes, rows, generator)
            own = generator.integers(100_000, size=(classes, 3))[
                y[:, None], generator.integers(3, size=(rows, 2))
            ]
            words = np.hstack([own, inputs.zipf(20_000, (rows, 3), generator)])
            texts = [" ".join(f"w{word}" for word in row) for row in words.tolist()]
            frame = pd.DataFrame({"text": texts, "label": [f"c{k}" for k in y.tolist()]})
            frame[:-10_000].to_csv(data, index=False)
            frame[-10_000:].to_csv(few, index=False)
            if not measured:
                command(ROSENBLATT, "train", data, "--epochs", 1)  # it compiles
            result = ours(data, few, model)
            measured.append(
                f"{classes:,}: {result.seconds:.0f} s of CPU, {result.memory:,.0f} MB, "
                f"accuracy {result.accuracy:.3f}"
            )
        peer = theirs("Omikuji", python(OMIKUJI, data, few, Path(name, "x")))
        yield versus("A million short texts in 50,000 classes, in CPU time", [result, peer])
        peaks = (
            command(ROSENBLATT, "evaluate", model, few).peak,
            command(ROSENBLATT, "predict", model, few).peak,
        )
    yield check("A million short texts, by the number of classes", "; ".join(measured))
    yield check(
        "Peak memory of `evaluate` and `predict` with those 50,000 classes",
        "{:.0f} MB and {:.0f} MB".format(*peaks),
    )


def embeddings():
    generator = np.random.default_rng(0)
    y, centres = (
        generator.integers(1000, size=30_000),
        generator.standard_normal((1000, 768), np.float32),
    )
    X = 0.2 * centres[y] + generator.standard_normal((len(y), 768), np.float32)
    contenders = {
        "rosenblatt": lambda: rb.AveragedPerceptron(max_iter=5).fit(X, y),
        "the limit": lambda: [(X @ centres.T).shape for _ in range(5)],
    }
    with threadpool_limits(1):
        results = race(contenders, 1)
    yield versus("Dense 30,000 × 768, 1,000 classes, five epochs on one thread", results)
