"""Both lines get every row right. To cross the second, a row must move by its whole margin."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import Perceptron, datasets, max_margin, plot

X, y = datasets.separable(30, margin=0.5, random_state=3)
first, best = Perceptron().fit(X, y), max_margin(X, y)
lines = {
    "The perceptron's first line": (first.coef_[0], first.intercept_[0]),
    "The maximum margin": (best.coef, best.intercept),
}
sizes, angles = np.linspace(0, 1, 41), np.linspace(0, 2 * np.pi, 360, endpoint=False)
moves = np.column_stack([np.cos(angles), np.sin(angles)])[:, None]

figure, axes = plt.subplots(1, 3, figsize=(14, 4.6), layout="constrained")
for ax, line, name in zip(axes, (first, best), lines, strict=False):
    plot.boundary(line, X, y, ax).set_title(name)
for name, (w, b) in lines.items():
    wrong = [np.mean(y * ((X + size * moves) @ w + b) <= 0) for size in sizes]
    axes[2].plot(sizes, wrong, label=name)
axes[2].axvline(best.margin, color="#777777", linestyle=":")
axes[2].set(xlabel="How far each row is moved", ylabel="Share that are then wrong")
axes[2].legend(frameon=False)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "margin_and_noise.png", dpi=150)
