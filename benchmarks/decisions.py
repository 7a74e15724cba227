"""Print the table of docs/decisions.md. Needs ROSENBLATT_DATA.

The rows on embeddings need examples/embeddings/embed.py to have been run in the current folder.
"""

import os
import tempfile
from pathlib import Path

import models
import numpy as np
import page
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from timing import ROSENBLATT, command, race

import rosenblatt as rb

# With its defaults boosting overfits so few positives, and gets 0.367.
SHALLOW = {
    "max_depth": 4,
    "learning_rate": 0.05,
    "max_iter": 400,
    "l2_regularization": 1,
    "random_state": 0,
}


def thinned(X, y, seed):
    """With 2% of rows of the smaller class."""
    is_rare, generator = (y == y.value_counts().idxmin()).to_numpy(), np.random.default_rng(seed)
    rare = generator.choice(np.flatnonzero(is_rare), (~is_rare).sum() // 49, replace=False)
    chosen = np.sort(np.append(np.flatnonzero(~is_rare), rare))
    return X.iloc[chosen], is_rare[chosen]


def rare_class():
    X, y, tests, truth = models.held_out("adult")
    precisions = []
    for seed in range(5):
        training, (rows, labels) = thinned(X, y, seed), thinned(tests, truth, seed)
        fitted = (
            model.fit(*training)
            for model in (rb.TableModel(auto=True), HistGradientBoostingClassifier(**SHALLOW))
        )
        precisions.append(
            [average_precision_score(labels, x.decision_function(rows)) for x in fitted]
        )
    ours, peer = np.mean(precisions, axis=0)
    yield (
        "Adult thinned to 2%, `auto`: average precision, mean of five draws",
        f"{ours:.3f}",
        f"`HistGradientBoosting`, tuned, {peer:.3f}",
    )


def abstaining():
    X, y, tests, truth = models.held_out("banking77")
    model = rb.TableModel(auto=True, abstain=0.98).fit(X, y)
    confident, right = model.confident(tests), model.predict(tests) == truth
    peer = models.linear_svc().fit(X, y)
    scores = np.sort(peer.decision_function(tests))
    in_order = (peer.predict(tests) == truth).to_numpy()[np.argsort(scores[:, -2] - scores[:, -1])]
    shares = in_order.cumsum() / np.arange(1, len(in_order) + 1)
    coverage = (np.flatnonzero(shares >= 0.98)[-1] + 1) / len(shares)
    ours = f"{confident.mean():.1%}, at {right[confident].mean():.1%}"
    yield (
        "Banking77, `auto`, `abstain=0.98`: coverage, and accuracy there",
        ours,
        f"TF-IDF + `LinearSVC` {coverage:.1%} at 98%, with the threshold chosen on the test rows",
    )


def embeddings():
    if not Path("banking77_train.parquet").exists():
        return
    training, tests = (pd.read_parquet(f"banking77_{part}.parquet") for part in ("train", "test"))
    matrix = np.stack(tests["embedding"])

    def accuracies(rows):
        ours = (
            rb.TableModel(auto=True, ignore="text").fit(rows, "category").score(tests, "category")
        )
        peer = LogisticRegression(C=30, max_iter=1000).fit(
            np.stack(rows["embedding"]), rows["category"]
        )
        return ours, peer.score(matrix, tests["category"])

    few = [training.groupby("category").sample(10, random_state=seed) for seed in range(5)]
    for title, samples in {
        "`auto`": [training],
        "ten rows a class, mean of five draws": few,
    }.items():
        ours, peer = np.mean(list(map(accuracies, samples)), axis=0)
        yield (
            f"Banking77's embeddings, {title}",
            f"{ours:.3f}",
            f"`LogisticRegression(C=30)` {peer:.3f}",
        )
    both = rb.TableModel(auto=True).fit(training, "category").score(tests, "category")
    yield "The embeddings beside the words, `auto`", f"{both:.3f}", ""
    X, y = np.stack(training["embedding"]), training["category"]
    chosen = rb.TableModel(auto=True).fit({"embedding": X}, y).chosen_
    contenders = {
        "ours": lambda: rb.TableModel(rb.AveragedPerceptron(**chosen)).fit({"embedding": X}, y),
        "peer": lambda: LogisticRegression(C=30, max_iter=1000).fit(X, y),
    }
    ours, peer = (page.duration(result.seconds) for result in race(contenders))
    yield (
        "The embeddings, one fit with the settings that `auto` chose",
        ours,
        f"`LogisticRegression(C=30)` {peer}",
    )


def suspects():
    frame = pd.read_csv(Path(os.environ["ROSENBLATT_DATA"], "banking77_train.csv"))
    frame["text"], generator = frame["text"].str.split().str.join(" "), np.random.default_rng(0)
    changed, labels = generator.choice(len(frame), 200, replace=False), frame["category"].unique()
    for row in changed:
        frame.loc[row, "category"] = generator.choice(labels[labels != frame["category"][row]])
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(data := Path(folder, "a.csv"), index=False)
        for title, flags in {"": [], ", `auto`": ["--auto"]}.items():
            command(ROSENBLATT, "train", data, "--suspects", Path(folder, "s.csv"), *flags)
            lines = pd.read_csv(Path(folder, "s.csv"))["line"][:200]
            yield (
                f"200 labels of Banking77 changed at random{title}: of the first 200 suspects",
                str(lines.isin(changed + 2).sum()),
                "",
            )


def monotone():
    X, y, tests, truth = models.held_out("adult")
    free, bound = (
        rb.TableModel(bins=32, increasing=columns).fit(X, y).score(tests, truth)
        for columns in ((), ("education_num", "capital_gain"))
    )
    yield (
        "Adult with bins, and `education_num` and `capital_gain` increasing",
        f"{bound:.3f}",
        f"The free model {free:.3f}",
    )


if __name__ == "__main__":
    jobs = rare_class, abstaining, embeddings, suspects, monotone
    print(page.table(["Job", "rosenblatt", "Peer"], (row for job in jobs for row in job())))
