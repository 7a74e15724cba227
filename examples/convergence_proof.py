"""After k updates k²γ² ≤ ‖ŵ‖² ≤ kR². The two bounds cross at k = (R/γ)², so the updates end."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import Perceptron, datasets, novikoff_bound, trace

X, y = datasets.textbook()
novikoff, steps = novikoff_bound(X, y), trace(Perceptron(shuffle=False), X, y).steps
norms = [step.coef @ step.coef + step.intercept**2 for step in steps]
k = np.geomspace(1, 2 * novikoff.bound, 400)
floor, ceiling = (k * novikoff.margin) ** 2, k * novikoff.radius**2

figure, ax = plt.subplots(figsize=(7, 4.8), layout="constrained")
ax.loglog(k, ceiling, "--", color="#D55E00", label="kR²: an update adds at most R² to ‖ŵ‖²")
ax.loglog(range(1, len(steps) + 1), norms, "o-", color="black", label="‖ŵ‖² in the book's example")
ax.loglog(k, floor, color="#0072B2", label="k²γ²: an update adds at least γ along the best ŵ")
ax.fill_between(k, floor, ceiling, where=floor <= ceiling, color="0.93")
ax.axvline(novikoff.bound, color="0.4", linestyle=":")
ax.text(0.95 * novikoff.bound, 0.3, f"k ≤ (R/γ)² = {novikoff.bound:g}", ha="right")
ax.set(xlabel="updates k", ylabel="‖ŵ‖²", title="Why the perceptron converges", ylim=(0.1, 1e5))
ax.legend(loc="upper left")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "convergence_proof.png", dpi=150)
