"""The dual form pays once for the Gram matrix, then works in N numbers a step in place of d.

Both forms make the same updates, so their multiplications can be counted from one run. The count
is for the book's algorithms; it is not a timing of this library.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import Perceptron, datasets

sizes = [10, 30, 100, 300, 1000]
ratios = np.empty((len(sizes), len(sizes)))
for (i, j), _ in np.ndenumerate(ratios):
    n, d = sizes[i], sizes[j]
    X, y = datasets.separable(n, d, margin=0.05)
    # Far from the origin, as raw measurements are, the rows take many epochs.
    model = Perceptron(max_iter=20_000).fit(X + 3, y)
    visits = n * model.n_iter_
    primal = (visits + model.n_updates_) * d  # w·x at each visit, and η·y·x at each update
    dual = n * (n + 1) / 2 * d + visits * n  # half of G, then Σ αⱼ·yⱼ·G[j, i] at each visit
    ratios[i, j] = primal / dual

figure, ax = plt.subplots(figsize=(7, 5.2), layout="constrained")
ax.imshow(np.log10(ratios), cmap="PuOr_r", vmin=-3.5, vmax=3.5, origin="lower", aspect="auto")
for (i, j), ratio in np.ndenumerate(ratios):
    winner = "dual" if ratio > 1 else "primal"
    ax.text(j, i, f"{winner}\n{max(ratio, 1 / ratio):.1f}×", ha="center", va="center")
ax.set_xticks(range(len(sizes)), sizes)
ax.set_yticks(range(len(sizes)), sizes)
ax.set(xlabel="features d", ylabel="rows N", title="Which form needs fewer multiplications")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "primal_or_dual.png", dpi=150)
