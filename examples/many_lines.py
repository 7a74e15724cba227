"""Each order of the rows ends at another line. The line with the maximum margin is unique."""

import sys

import matplotlib.pyplot as plt

from rosenblatt import Perceptron, datasets, plot

X, y = datasets.separable(30, margin=0.4, random_state=3)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
plot.separability(X, y, right)
for label, marker, colour in [(-1, "o", "#0072B2"), (1, "^", "#D55E00")]:
    left.scatter(*X[y == label].T, marker=marker, color=colour, zorder=3)
for seed in range(12):
    model = Perceptron(random_state=seed).fit(X, y)
    w, b = model.coef_[0], model.intercept_[0]
    foot = -b * w / (w @ w)  # the line's nearest point to the origin
    left.axline(foot, (foot[0] - w[1], foot[1] + w[0]), color="0.3", linewidth=0.8)
left.set(xlim=right.get_xlim(), ylim=right.get_ylim(), aspect=right.get_aspect())
left.set(xlabel="feature 1", ylabel="feature 2", title="The perceptron, in 12 orders")
right.set_title("The hard-margin SVM, in any order")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "many_lines.png", dpi=150)
