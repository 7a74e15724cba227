"""As the margin shrinks the perceptron needs more updates, but never more than (R/γ)²."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import Perceptron, datasets, novikoff_bound

figure, ax = plt.subplots(figsize=(7, 4.8), layout="constrained")
gammas, bounds, updates = [], [], []
for margin in np.geomspace(0.01, 1, 12):
    X, y = datasets.separable(300, 10, margin=margin)
    novikoff = novikoff_bound(X, y)
    gammas.append(novikoff.margin)
    bounds.append(novikoff.bound)
    runs = (Perceptron(random_state=seed, max_iter=100_000).fit(X, y) for seed in range(8))
    updates.append([run.n_updates_ for run in runs])

ax.loglog(gammas, bounds, color="#D55E00", label="Novikoff's bound (R/γ)²")
ax.scatter(np.repeat(gammas, 8), updates, s=14, color="#0072B2", label="runs, in 8 orders")
ax.set(xlabel="margin γ", ylabel="updates until convergence", title="300 rows, 10 features")
ax.legend()
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "novikoff.png", dpi=150)
