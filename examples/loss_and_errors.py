"""The count of errors is flat between its jumps, so it has no slope to follow. The loss has one."""

import sys

import matplotlib.pyplot as plt
import numpy as np

from rosenblatt import datasets

X, y = datasets.separable(12, margin=0.2, random_state=1)
angles = np.linspace(-180, 180, 1441)
directions = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
margins = y * (directions @ (X - X.mean(axis=0)).T)  # y·(w·x + b), for a line through the mean

figure, (top, bottom) = plt.subplots(2, sharex=True, figsize=(7, 5.4), layout="constrained")
top.plot(angles, (margins <= 0).sum(axis=1), color="#D55E00")
top.set(ylabel="misclassified rows", title="The count of errors moves in steps")
bottom.plot(angles, np.maximum(-margins, 0).sum(axis=1), color="#0072B2")
bottom.set(xlabel="angle of w, in degrees", ylabel="−Σ y·(w·x + b) over those rows")
bottom.set_title("The perceptron's loss is continuous")
figure.savefig(sys.argv[1] if len(sys.argv) > 1 else "loss_and_errors.png", dpi=150)
