"""Print the accuracy tables of docs/algorithms.md. Needs ROSENBLATT_DATA."""

import os
import warnings

import inputs
import numpy as np
import page
from sklearn import linear_model, preprocessing, svm

import rosenblatt as rb

MODELS = {
    "`AveragedPerceptron()`": rb.AveragedPerceptron(),
    "The same, `max_iter=10`": rb.AveragedPerceptron(max_iter=10),
    "The same, `margin=0`": rb.AveragedPerceptron(margin=0),
    "scikit-learn's `Perceptron()`": linear_model.Perceptron(),
    "`LogisticRegression(max_iter=1000)`": linear_model.LogisticRegression(max_iter=1000),
}


def held_out(folder):
    names = ["adult", "letter", "spambase", "fashion"]
    parts = [inputs.held_out(folder, name) for name in names]
    rows = [
        [name, *(f"{model.fit(X, y).score(*test):.3f}" for X, y, *test in parts)]
        for name, model in MODELS.items()
    ]
    return page.table(["", *map(str.capitalize, names)], rows)


def training_errors(folder):
    names = ["voicepath", "haberman", "pima", "ionosphere", "spambase"]
    parts = [(preprocessing.scale(X), y) for X, y in (inputs.table(folder, n) for n in names)]

    def errors(model, X, y):
        fits = (model.set_params(random_state=seed).fit(X, y) for seed in range(5))
        return f"{np.median([(fit.predict(X) != y).sum() for fit in fits]):.0f}"

    models = {
        "`PocketPerceptron(refine=2000)`": rb.PocketPerceptron(refine=2000),
        "`PocketPerceptron()`": rb.PocketPerceptron(),
        "`LinearSVC()`": svm.LinearSVC(),
    }
    rows = [[name, *(errors(model, *part) for part in parts)] for name, model in models.items()]
    return page.table(["", *map(str.capitalize, names)], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for measure in (held_out, training_errors):
        print(measure(os.environ["ROSENBLATT_DATA"]), end="\n\n")
