"""The report of `train` and `evaluate`."""

from collections import defaultdict
from itertools import islice
from typing import Any

from markupsafe import Markup

from ..._base.document import as_html
from ..._base.settings import changed_values
from ..._base.text import quoted
from ..._drawing import boundary as _boundary
from ..._drawing import curves as _evaluation
from ..._drawing import history as _history
from ..._drawing import style
from ..._drawing.page import Page, page_of, svg
from ..features.encoding import Encoding
from ..saving.saved import Saved
from .comparison import Comparison
from .effects import binned_effects, curves, top_columns, top_features
from .evaluation import Evaluation, Results
from .learning_curve import LearningCurve

WIDEST = 40  # labels in a confusion matrix
LISTED_CLASSES = 300  # whose features are listed
CONFUSIONS = 10
LABEL_WORDS = 6  # that are listed for each of several labels
CURVES = 6  # of binned columns
SMALL = (3.9, 3.7)  # inches


def encoded_names(encoding: Encoding) -> list[str]:
    """The names of a table's first two features, which say if they are standardised."""
    names = [style.short(name, 24) for name in islice(encoding.feature_names(), 2)]
    for j in range(min(2, len(encoding.standardised))):
        names[j] += " (standardised)"
    return names


def model_report(
    data_name: str,
    saved: Saved,
    results: dict[str, Results],
    trained: bool,
    curve: LearningCurve | None = None,
) -> Page:
    """Return the page on a table's model. Its metrics are those of the last of the results."""
    model, encoding = saved.model, saved.table_encoding()
    split = list(results)[-1]
    result = results[split]
    drawn = "train" if split == "cv" else split  # the rows in the picture of the boundary
    rows_names = {
        "train": "training",
        "cv": "cross-validated",
        "test": "test" if trained else "evaluated",
    }
    if not isinstance(result, Evaluation):
        return _labels_report(data_name, saved, results, rows_names[split], trained)
    boundary = None
    sample = results[drawn].sample
    if sample and len(sample.targets) and len(model.classes) > 1:
        names = encoded_names(encoding)
        count = results[drawn].rows
        boundary = svg(
            _boundary.draw, model, sample.X, sample.targets, encoding.labels, names, count
        )
    return page_of(
        __package__,
        "model.html",
        data_name,
        saved=saved,
        trained=trained,
        encoding=encoding,
        results=results,
        result=result,
        rows_name=rows_names[split],
        drawn_name=rows_names[drawn],
        metrics=result.metrics(),
        threshold=_threshold_sentence(saved, result),
        curve=curve and curve.epochs and svg(_evaluation.learning, curve.epochs, curve.accuracies),
        curve_is_held_out=curve and len(curve.samples) > 1,
        **_score_curves(result),
        columns=top_columns(saved)[:WIDEST],
        binned=_binned(saved),
        options=changed_values(encoding.options),
        history=svg(_history.draw, model) if model.record.n_iter and not curve else None,
        boundary=boundary,
        confusion=list(result.confusion()) if len(result.labels) <= WIDEST else None,
        confusions=result.confusions(CONFUSIONS),
        features=_features(saved, result),
        listed_classes=LISTED_CLASSES,
        unit="rows",
        standardised=bool(encoding.standardised),
    )


def _labels_report(
    data_name: str,
    saved: Saved,
    results: dict[str, Results],
    rows_name: str,
    trained: bool,
) -> Page:
    """Return the page on a model that gives each row several labels."""
    result = list(results.values())[-1]
    words = defaultdict[str, list[str]](list)
    for line in top_features(saved, LABEL_WORDS, only_for=True):
        words[line["class"]].append(line["feature"])
    return page_of(
        __package__,
        "labels.html",
        data_name,
        saved=saved,
        result=result,
        rows_name=rows_name,
        is_flattered=trained and len(results) == 1,
        metrics=result.metrics(),
        lines=sorted(result.per_class(), key=lambda line: (not line["rows"], line["f1"] or 0)),
        words=words,
        options=changed_values(saved.table_encoding().options),
    )


def _threshold_sentence(saved: Saved, result: Evaluation) -> str:
    """Say from which probability or score a model of two classes predicts the positive one."""
    if not saved.model.is_binary:
        return ""
    calibration, label = saved.model.calibration, quoted(result.positive_label)
    if not calibration:
        return (
            f"It predicts {label} where the score is {'above' if result.positive else 'below'} 0."
        )
    least = calibration.threshold if result.positive else 1 - calibration.threshold
    return f"It predicts {label} from a probability of {least:.4g}, which is its threshold."


def _score_curves(result: Evaluation) -> dict[str, Any]:
    """The template's pictures of how good the scores are. One that does not apply is falsy."""
    positive = result.positive if len(result.classes) == 2 else 1
    counts = result.ranking.curve(positive)
    calibrated = result.reliability.any()
    answers = result.confidences.curve()
    chosen = None
    if counts:  # the rows of each class that were called positive
        false, true = (result.counts[result.classes[k], positive] for k in (1 - positive, positive))
        chosen = false, true
    return {
        "positive": positive,
        "coverage": answers and svg(_evaluation.coverage, *answers, result.confident, size=SMALL),
        "roc": counts and svg(_evaluation.roc, *counts, result.ranking.auc, chosen, size=SMALL),
        "precision_recall": counts
        and svg(_evaluation.precision_recall, *counts, chosen, size=SMALL),
        "reliability": calibrated and svg(_evaluation.calibration, *result.reliability, size=SMALL),
    }


def _binned(saved: Saved) -> list[Markup]:
    """A picture of the effect of each of the binned columns that matter most."""
    by_column = {curve["column"]: curve for curve in curves(saved)}
    labels = saved.class_names()
    names = [line["column"] for line in top_columns(saved)] or list(by_column)
    chosen = [by_column[name] for name in names if name in by_column][:CURVES]
    classes = labels if len(labels) > 2 else labels[1:]
    return [svg(_evaluation.column_curve, curve, classes, size=SMALL) for curve in chosen]


def _features(saved: Saved, result: Evaluation) -> list[tuple[str, list[dict[str, Any]]]]:
    """Each class with its strongest features and binned columns. The worst classes come first."""
    is_binary = len(saved.model.classes) <= 2
    count = 15 if is_binary else 5
    labels = saved.class_names()[-1:] if is_binary else saved.class_names()
    lines: dict[str, list[dict[str, Any]]] = {label: [] for label in labels}
    for line in top_features(saved, count, only_for=not is_binary):
        lines[line["class"]].append(line)
    for column, effects in binned_effects(saved).items():
        for label, effect in zip(labels, effects.tolist(), strict=True):
            lines[label].append({"feature": column, "effect": effect, "rows": None, "binned": True})
    measure = "effect" if top_columns(saved) else "weight"
    f1 = {line["label"]: line["f1"] for line in result.per_class() if line["rows"]}
    # A class without rows has no F1, and comes last.
    worst_first = sorted(labels, key=lambda label: f1.get(label, 2) or 0)
    return [
        (label, sorted(lines[label], key=lambda line: -abs(line[measure]))[:count])
        for label in worst_first
        if lines[label]
    ]


def comparison_report(data_name: str, comparison: Comparison) -> Page:
    """Return the page on two models."""

    def picture(parts: list[dict[str, Any]], key: str) -> Markup:
        if len(parts) > 2 * CONFUSIONS:
            parts = parts[:CONFUSIONS] + parts[-CONFUSIONS:]
        overall = comparison.difference
        lines = [("all rows", overall.size, overall.interval, comparison.verdict == "worse")]
        lines += [
            (part[key], part["difference"], part["interval"], part["worse"]) for part in parts
        ]
        return svg(_evaluation.differences, lines, size=(5.0, 1 + 0.25 * len(lines)))

    pictures = {"By class": picture(comparison.per_class, "label")}
    if comparison.slices:
        pictures["By slice"] = picture(comparison.slices, "value")
    blocks = list(comparison.blocks())
    sentences, tables = blocks[:4], Markup(as_html(blocks[4:]))  # `as_html` escapes its text
    return page_of(
        __package__,
        "comparison.html",
        data_name,
        sentences=sentences,
        pictures=pictures,
        tables=tables,
    )
