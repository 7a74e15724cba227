"""A fitted estimator's run, epoch by epoch."""

from typing import Any

from matplotlib.axes import Axes

from .._base.errors import InputError
from .._base.text import listed
from .._drawing import style
from .._drawing.history import draw
from ._boundary import model_of


def history(estimator: Any, ax: Axes | None = None, *, measure: str | None = None) -> Axes:
    """Draw the learning curve of a fitted estimator or `TableModel`.

    Parameters
    ----------
    estimator : a fitted rosenblatt estimator or `TableModel`
    ax : Matplotlib axes, optional
        By default, those of a new figure.
    measure : str, optional
        A key of `history_`. By default it is the updates per epoch; for
        `ErrorCorrectionPerceptron`, the mean squared error; and for `PocketPerceptron`, the record
        against the running weights' errors. Past 1,000 epochs, it draws a sample and says so.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, plot
    >>> model = Perceptron(shuffle=False).fit(*datasets.textbook())
    >>> plot.history(model).lines[0].get_ydata().tolist()
    [2, 1, 1, 2, 1, 0]
    """
    model = model_of(estimator)
    if measure is not None and measure not in model.record.history:
        raise InputError(f"measure must be one of {listed(model.record.history)}, not {measure!r}.")
    ax = style.axes(ax)
    draw(ax, model, measure)
    return ax
