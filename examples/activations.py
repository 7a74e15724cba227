"""One rule, ŵ += η·(d − φ(v))·x̂, with four activations and three learning rates."""

import sys
import warnings

import matplotlib.pyplot as plt
from sklearn.exceptions import ConvergenceWarning

from rosenblatt import ErrorCorrectionPerceptron, datasets

warnings.simplefilter("ignore", ConvergenceWarning)  # the classes overlap
X, y = datasets.two_gaussians(300, means=[(-1.5, 0), (1.5, 0)])
rates = [(0.001, "#0072B2", "-"), (0.01, "#D55E00", "--"), (0.1, "#009E73", ":")]

figure, axes = plt.subplots(2, 2, figsize=(10, 6.5), layout="constrained", sharex=True)
for ax, activation in zip(axes.flat, ["threshold", "tanh", "sigmoid", "relu"], strict=True):
    for eta, colour, dashes in rates:
        model = ErrorCorrectionPerceptron(activation=activation, eta0=eta, max_iter=30).fit(X, y)
        errors = model.history_["mse"]
        ax.plot(range(1, len(errors) + 1), errors, dashes, color=colour, label=f"η = {eta}")
    ax.set(title=activation, ylim=(0, None))
axes[0, 0].set_title("threshold: from zero, η only scales the weights")
figure.supxlabel("epoch")
figure.supylabel("mean squared error")
figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=3)
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "activations.png", dpi=150)
