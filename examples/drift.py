"""The labels flip at row 10,000. A fading average forgets, and a plain average does not."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import AveragedPerceptron, Perceptron, datasets

X, y = datasets.two_gaussians(24_000, means=[(-1.2, -0.5), (1.2, 0.5)])
order = np.random.default_rng(0).permutation(len(y))
X, y = X[order], y[order]
y[10_000:] *= -1
starts = range(0, len(y), 200)
models = {
    "Plain": Perceptron(),
    "Averaged": AveragedPerceptron(),
    "Fading, half_life=500": AveragedPerceptron(half_life=500),
}

figure, axes = plt.subplots(figsize=(8, 4), layout="constrained")
for (name, model), colour in zip(models.items(), ["#aaaaaa", "#0072b2", "#d55e00"], strict=True):
    accuracies = []
    for start in starts:
        rows = slice(start, start + 200)
        accuracies.append(model.score(X[rows], y[rows]) if start else np.nan)
        model.partial_fit(X[rows], y[rows])
    axes.plot(starts, accuracies, color=colour, label=name)
axes.set(xlabel="Rows learnt", ylabel="Accuracy on the next 200 rows", ylim=(0, 1))
axes.set_title("The labels flip at row 10,000")
axes.legend(loc="lower left", frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "drift.png", dpi=110)
