"""The same rows in the same order end at different lines, from different starting weights."""

import sys

import matplotlib.pyplot as plt

from rosenblatt import Perceptron, datasets

X, y = datasets.textbook()

figure, ax = plt.subplots(figsize=(7, 5.4), layout="constrained")
for label, marker, colour in [(-1, "o", "#0072B2"), (1, "^", "#D55E00")]:
    ax.scatter(*X[y == label].T, marker=marker, color=colour, s=70, zorder=3)
starts = [((0, 0), 0), ((4, -2), 0), ((-2, 5), 1)]
for (w, b), dashes in zip(starts, ["-", "--", ":"], strict=True):
    model = Perceptron(shuffle=False).fit(X, y, coef_init=[w], intercept_init=[b])
    normal, offset = model.coef_[0], model.intercept_[0]
    foot = -offset * normal / (normal @ normal)  # the line's nearest point to the origin
    name = f"from w = {w}, b = {b}: {model.n_updates_} updates"
    ax.axline(foot, (foot[0] - normal[1], foot[1] + normal[0]), c="0.2", ls=dashes, label=name)
ax.set(xlim=(-1, 6), ylim=(-1, 5), xlabel="feature 1", ylabel="feature 2", aspect="equal")
ax.set_title("Three starts, and three lines that are all right")
figure.legend(loc="outside lower center")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "different_starts.png", dpi=150)
