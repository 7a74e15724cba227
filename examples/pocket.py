"""On noisy data the running weights never settle. The pocket keeps the best of them."""

import sys

import matplotlib.pyplot as plt

from rosenblatt import PocketPerceptron, datasets, plot

X, y = datasets.two_gaussians(200, means=[(-1.2, -0.5), (1.2, 0.5)])
model = PocketPerceptron(n_draws=1000).fit(X, y)

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.8), layout="constrained")
plot.history(model, left).set_title("The record can only fall", size="medium")
plot.boundary(model, X, y, right)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "pocket.png", dpi=150)
