"""No line separates XOR, because the classes' hulls meet. A quadratic kernel does."""

import sys

import matplotlib.pyplot as plt

from rosenblatt import DualPerceptron, datasets, plot

X, y = datasets.xor()
model = DualPerceptron(kernel="poly", degree=2).fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
plot.separability(X, y, left)
plot.boundary(model, X, y, right)
right.set_title(f"A kernel of degree 2 converges in {model.n_updates_} updates", size="medium")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "xor_kernel.png", dpi=150)
