"""Evaluating, inspecting and reporting on any fitted model, as the commands do."""

from typing import TYPE_CHECKING, Any, cast

import numpy as np
from scipy.sparse import issparse

from .._base.document import Summary
from .._base.errors import InputError
from .._base.settings import COUNT, Setting
from .._core.models.batch import Batch
from .._core.models.matrices import Matrix, csr
from .._io.columns.cells import Words
from .._io.reader import Reader
from .._runtime.spelling import spelling_of
from .._tables.console import PYTHON
from .._tables.data.copies import mixed
from .._tables.data.frames import spelt_labels
from .._tables.data.sources import FrameData
from .._tables.model import Slicing, warn_of_unknown_labels
from .._tables.results import inspection, wording
from .._tables.results.comparison import Comparison, Outcomes
from .._tables.results.evaluation import SAMPLE_SIZE, Labelled, Results, evaluate_by_slice
from .._tables.results.suggestions import Candidates, most_useful
from .._tables.results.suspects import Suspects
from .._tables.run import suspects_among
from .._tables.saving.saved import Saved
from .._tagging import wording as tagger_wording
from .._tagging.evaluation import TagEvaluation, in_batches
from .base import Classifier
from .files import as_saved
from .sequence import SequencePerceptron, tagged
from .table import TableModel
from .table_inputs import as_source, table_labels

if TYPE_CHECKING:
    from .._drawing.page import Page

FittedModel = TableModel | Classifier | SequencePerceptron


def results_of(model: FittedModel, X: Any, y: Any, sample_size: int = 0) -> Results:
    """Measure a model of any kind on labelled rows, or on tagged sentences."""
    if not isinstance(model, SequencePerceptron):
        return _results_by(model, X, y, None, sample_size)[0]
    tagger = as_saved(model).tagger
    sentences, taggings = tagged(X, y)
    spelt = [list(map(str, tags)) for tags in taggings]
    results = TagEvaluation(tagger, in_batches((tagger.lexicon.checked(sentences), spelt)))
    if not results.rows:
        raise InputError("There is no token to evaluate.")
    warn_of_unknown_labels(results, PYTHON)
    return results


def _results_by(
    model: FittedModel, X: Any, y: Any, by: Any, sample_size: int = 0
) -> tuple[Results, dict[str, Results]]:
    if isinstance(model, TableModel):
        reader = model._labelled_reader(X, y)
        return model._owner.evaluate_by(reader, PYTHON, _slicing(by, reader), sample_size)
    saved, labelled = _as_labelled(model, X, y, by)
    results, slices = evaluate_by_slice(saved, [labelled], sample_size)
    warn_of_unknown_labels(results, PYTHON)
    return results, slices


def _slicing(by: Any, reader: Reader) -> Slicing | None:
    assert reader.labels is not None
    return by if by is None or isinstance(by, str) else _as_words(by, len(reader.labels.codes))


def _as_words(values: Any, rows: int) -> Words:
    array = np.asarray(values, object)
    if array.shape != (rows,):
        raise InputError(f"by must name a column, or have a value for each of the {rows:,} rows.")
    cells = list(map(_spelt, array))
    words, codes = np.unique(np.array(cells, object), return_inverse=True)
    return Words(codes, words.tolist())


def _spelt(value: Any) -> str:
    is_missing = not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT")
    return "" if is_missing else spelling_of(value)


def _of_rows(model: FittedModel) -> tuple[Classifier, Saved]:
    """Return an estimator that takes its features as they are, and its model with an encoding."""
    saved = as_saved(model)
    if not isinstance(model, Classifier):
        raise InputError("This is for a model of rows, and does not apply to a tagger.")
    saved.encoding = saved.table_encoding()
    return model, saved


def _as_labelled(model: FittedModel, X: Any, y: Any, by: Any) -> tuple[Saved, Labelled]:
    estimator, saved = _of_rows(model)
    matrix = estimator._matrix(X)
    rows = matrix.shape[0]
    labels = spelt_labels(*estimator._targets(y, rows))
    if not saved.model.multi_label and any(len(row) != 1 for row in labels.sets if row):
        raise InputError("The model was trained on one label a row, and y has several.")
    if isinstance(by, str) and by in getattr(X, "columns", ()):
        by = X[by]
    batch = Batch(matrix, saved.table_encoding().targets(labels))
    slices = None if by is None else _as_words(by, rows)
    return saved, Labelled(batch, labels, np.arange(1, rows + 1), slices)


def evaluate(model: FittedModel, X: Any, y: Any, *, by: Any = None) -> Summary:
    """Measure a model on labelled rows, as `rosenblatt evaluate` does.

    Parameters
    ----------
    model : a fitted `TableModel`, estimator or `SequencePerceptron`
    X : whatever the model predicts from, such as a frame
    y : the labels, or for a `TableModel` the name of their column
    by : str or array, optional
        The name of a column, or a value for each row. Each value's rows are also measured alone.

    Returns
    -------
    Summary
        It prints as the command's output, and shows as tables in a notebook. `to_dict()` has the
        keys of `evaluate --json`, and each is also an attribute.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, evaluate
    >>> X, y = datasets.textbook()
    >>> evaluate(Perceptron().fit(X, y), X, y).accuracy
    1.0
    """
    if isinstance(model, SequencePerceptron) and by is None:
        return tagger_wording.evaluation_summary(cast(TagEvaluation, results_of(model, X, y)))
    return wording.evaluation_summary(*_results_by(model, X, y, by))


def compare(old: FittedModel, new: FittedModel, X: Any, y: Any, *, by: Any = None) -> Summary:
    """Say whether a new model is better than an old one, as `rosenblatt compare` does.

    Parameters
    ----------
    old, new : fitted `TableModel` or estimator
        They may have different features and classes.
    X : rows that neither model was trained on
    y : the labels, or for a `TableModel` the name of their column
    by : str or array, optional
        The name of a column, or a value for each row. Each value's rows are also measured alone.

    Returns
    -------
    Summary
        It prints as the command's output. `to_dict()` has the keys of `compare --json`, such as
        `difference`, `interval` and `p_value`, and each is also an attribute.

    Examples
    --------
    >>> from rosenblatt import Perceptron, compare, datasets
    >>> X, y = datasets.textbook()
    >>> compare(Perceptron().fit(X, y), Perceptron(eta0=2).fit(X, y), X, y).verdict
    'unclear'
    """

    def outcomes(model: FittedModel) -> Outcomes:
        if isinstance(model, TableModel):
            reader = model._labelled_reader(X, y)
            return model._owner.outcomes(reader, PYTHON, _slicing(by, reader))
        saved, labelled = _as_labelled(model, X, y, by)
        return Outcomes.of(saved, [labelled])

    return Comparison(outcomes(old), outcomes(new)).summary()


def suggest(model: FittedModel, X: Any, count: int) -> np.ndarray:
    """Choose the rows that are most worth labelling, as `rosenblatt suggest` does.

    Those are the rows on which the model is nearest to giving another answer. Of copies, only the
    first is chosen.

    Parameters
    ----------
    model : a fitted `TableModel` or estimator
    X : rows without labels
    count : int
        How many to choose.

    Returns
    -------
    ndarray
        The positions of the rows, from 0, with the most useful first.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, suggest
    >>> model = Perceptron(shuffle=False).fit(*datasets.textbook())
    >>> suggest(model, [[9, 9], [1, 2], [1, 2], [0, 1]], 2)
    array([1, 3])
    """
    Setting("", COUNT).check("count", count)
    if isinstance(model, TableModel):
        chosen = model._owner.suggest(model._reader(X, model._saved), count)
    else:
        estimator, saved = _of_rows(model)
        matrix = estimator._matrix(X)
        rows = matrix.shape[0]
        candidates = Candidates(
            matrix, np.arange(rows), _hashes_of(matrix), [], np.zeros(rows, bool)
        )
        chosen = most_useful(saved, [candidates], count)
    return np.array([suggestion.position for suggestion in chosen], np.intp)


def _hashes_of(matrix: Matrix) -> np.ndarray:
    """An integer for each row, which only its copies share."""
    rows = csr(matrix)
    entries = mixed(mixed(rows.data.astype(float).view(np.uint64)) + rows.indices.astype(np.uint64))
    totals = np.append(np.uint64(0), entries.cumsum())  # it wraps round, which does no harm
    return np.diff(totals[rows.indptr])


def inspect(model: FittedModel, *, top: int = 10) -> Summary:
    """Show a model's settings and the features that matter most, as `rosenblatt inspect` does.

    Parameters
    ----------
    model : a fitted `TableModel`, estimator or `SequencePerceptron`
    top : int, default=10
        How many features to show for each hyperplane.

    Returns
    -------
    Summary
        It prints as the command's output, and shows as tables in a notebook. `to_dict()` has the
        keys of `inspect --json`, and each is also an attribute.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, inspect
    >>> inspect(Perceptron(shuffle=False).fit(*datasets.textbook())).updates
    7
    """
    Setting("", COUNT).check("top", top)
    describe = tagger_wording if isinstance(model, SequencePerceptron) else inspection
    return describe.inspection(as_saved(model), top)


def report(model: FittedModel, X: Any, y: Any) -> "Page":
    """Make the page of `rosenblatt evaluate --report`: metrics, curves and the strongest features.

    Parameters
    ----------
    model : a fitted `TableModel`, estimator or `SequencePerceptron`
    X : whatever the model predicts from, such as a frame
    y : the labels, or for a `TableModel` the name of their column

    Returns
    -------
    Page
        `save(path)` writes it as one self-contained file. A notebook shows it.

    Examples
    --------
    >>> from rosenblatt import Perceptron, datasets, report
    >>> X, y = datasets.double_moon()
    >>> report(Perceptron().fit(X, y), X, y).save("moons.html")
    """
    from .._tables.results.report import model_report
    from .._tagging.report import tagger_report

    saved, results = as_saved(model), results_of(model, X, y, SAMPLE_SIZE)
    if isinstance(results, TagEvaluation):
        return tagger_report("the given data", saved, {"test": results}, "the given sentences")
    return model_report("the given data", saved, {"test": results}, trained=False)


def suspects(model: FittedModel, X: Any, y: Any) -> Suspects:
    """List the rows whose label seems wrong, as `rosenblatt train --suspects` does.

    Each row is judged by a model with the same settings and features, trained on nine tenths of
    these rows that do not include it. So they may be the model's own training rows.

    Parameters
    ----------
    model : a fitted `TableModel` or estimator, of one label a row
    X : whatever the model predicts from, such as a frame
    y : the labels, or for a `TableModel` the name of their column

    Returns
    -------
    list
        The most firmly disputed row comes first. Each entry has the position of its `row`, from 0,
        its `label`, the `prediction`, and the `margin` between their scores. The list prints as a
        table, and `to_dict()` gives those four columns.

    Examples
    --------
    >>> from rosenblatt import AveragedPerceptron, datasets, suspects
    >>> X, y = datasets.double_moon()
    >>> y[7] = -y[7]
    >>> suspects(AveragedPerceptron().fit(X, y), X, y)[0].row
    7
    """
    saved = as_saved(model)
    if isinstance(model, SequencePerceptron):
        raise InputError("A list of suspect labels is for rows, and does not apply to a tagger.")
    if isinstance(model, TableModel):
        return suspects_among(saved, model._more_data(model._owner, X, y), PYTHON)
    matrix = model._matrix(X)
    if not issparse(matrix):  # its columns are features as they stand
        saved.encoding = saved.table_encoding()
    source = as_source(matrix, model)
    return suspects_among(saved, FrameData(source, y, *table_labels(source, y, model)), PYTHON)
