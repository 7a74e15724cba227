"""On Gaussian classes the perceptron oscillates around Bayes's line. Its average comes close."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import AveragedPerceptron, Perceptron, datasets, plot

X, y = datasets.two_gaussians(500)
test, bayes = datasets.two_gaussians(20_000, random_state=1), datasets.bayes_classifier()
last, averaged = Perceptron(), AveragedPerceptron()
epochs = np.arange(1, 41)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
for model, name, look in [(last, "last weights", "o-"), (averaged, "averaged weights", "s-")]:
    generator, errors = np.random.default_rng(0), []
    for _ in epochs:
        order = generator.permutation(len(y))
        errors.append(1 - model.partial_fit(X[order], y[order]).score(*test))
    left.plot(epochs, errors, look, markersize=3, label=name)
left.axhline(bayes.error, color="black", linestyle="--", label=f"Bayes: {bayes.error:.1%}")
left.set(xlabel="epoch", ylabel="test error", ylim=(0, None))
left.legend(loc="lower center")

plot.boundary(averaged, X, y, right)
right.axvline(-bayes.intercept / bayes.coef[0], color="black", linestyle="--")
right.set_title("The averaged perceptron (solid) and Bayes (dashed)", size="medium")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "bayes.png", dpi=150)
