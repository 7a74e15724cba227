"""Haykin's experiment: the error falls to zero if the moons are apart, and not if they overlap."""

import sys
import warnings

import matplotlib.pyplot as plt
from sklearn.exceptions import ConvergenceWarning

from rosenblatt import ErrorCorrectionPerceptron, datasets, plot

warnings.simplefilter("ignore", ConvergenceWarning)  # that is the lesson at distance −4

figure, rows = plt.subplots(2, 2, figsize=(10, 9), layout="constrained")
for (left, right), distance in zip(rows, [1, -4], strict=True):
    model = ErrorCorrectionPerceptron(eta0=0.1, learning_rate="annealed", max_iter=50)
    model.fit(*datasets.double_moon(1000, distance=distance))
    X, y = datasets.double_moon(2000, distance=distance, random_state=1)
    plot.history(model, left)
    plot.boundary(model, X, y, right, max_points=2000)
    right.set_title(f"Distance {distance}: test error {1 - model.score(X, y):.1%}", size="medium")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "double_moon.png", dpi=150)
