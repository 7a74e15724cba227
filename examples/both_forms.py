"""Li Hang's example: the primal and the dual form make the same seven updates."""

import sys

import matplotlib.pyplot as plt

from rosenblatt import DualPerceptron, Perceptron, datasets, plot, trace

X, y = datasets.textbook()
primal, dual = Perceptron(shuffle=False).fit(X, y), DualPerceptron(shuffle=False).fit(X, y)
print(trace(dual, X, y))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
plot.boundary(primal, X, y, left)
left.set_title(
    "Primal form: w = ({:g}, {:g}), b = {:g}".format(*primal.coef_[0], *primal.intercept_)
)
plot.boundary(dual, X, y, right)
right.set_title(
    "Dual form: α = ({:g}, {:g}, {:g}), b = {:g}".format(*dual.alpha_, *dual.intercept_)
)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "both_forms.png", dpi=150)
