"""What the commands do with a table."""

import contextlib
import shlex
from typing import Any

from ..._base.text import counted
from ..._core.training.monitor import Monitor
from ..._tables.data.dataset import Dataset
from ..._tables.model import TableClassifier
from ..._tables.results.evaluation import SAMPLE_SIZE, Results
from ..._tables.results.inspection import inspection
from ..._tables.results.wording import decisions_of, evaluation_summary, result_lines
from ..._tables.saving.saved import Saved
from ..loading import TERMINAL
from ..writing.output import PROGRESS_AFTER, note, say, say_json, show
from ..writing.writers import write_table
from .base import Evaluating, Predicting, Task, Training
from .table_answers import Answering
from .table_job import (
    data_of,
    flags_of,
    labelled_file,
    measure_test_file,
    recipe_of,
    run_options_of,
)


class TableTask(Task):
    """Classifying the rows of a table."""

    title = "a table"

    def train(self, request: Training) -> None:
        recipe = recipe_of(request.algorithm, request.settings, request.features, request.earlier)
        owner = TableClassifier(request.earlier)
        sample_size = SAMPLE_SIZE if request.report else 0
        with contextlib.ExitStack() as stack:
            data = data_of(request, recipe, stack)
            run = owner.fit(recipe, data, run_options_of(request), TERMINAL)
            saved, dataset = run.saved, run.dataset
            chosen_flags = None if run.choice is None else flags_of(run.choice)
            recipe_flags = flags_of(run.defaults)
            if recipe_flags:
                note(f"Chosen from the data's shape: {shlex.join(recipe_flags)}")
            _note_outcome(saved, chosen_flags)
            if request.output:
                request.output.save_last(saved)
            shows_auc = bool(request.report or not request.as_json) and not request.test
            results = run.results(sample_size, shows_auc)
            p_value = run.p_value(results["cv"]) if request.permutations else None
            if request.test:
                results["test"] = measure_test_file(owner, request, TERMINAL, sample_size)
            if request.suspects:
                _write_suspects(request.suspects, run.suspects())
        if request.report:
            from ..._tables.results.report import model_report

            model_report(request.data, saved, results, True, run.curve).save(request.report)

        if request.as_json:
            values = _training_json(saved, dataset, results, chosen_flags)
            values["recipe"] = recipe_flags
            if request.cv:
                values["cv_folds"] = run.fold_accuracies
            say_json(values | ({"p_value": p_value} if p_value else {}))
            return
        _say_training(saved, dataset, results, run.fold_accuracies)
        if p_value:
            relabellings = counted(request.permutations, "random relabelling")
            say(f"Against {relabellings}, the cross-validated accuracy has p = {p_value:.3g}.")

    def predict(self, saved: Saved, request: Predicting) -> None:
        if request.by_parts:
            from .corpus import predict_parts

            predict_parts(saved, request)
            return
        answering = Answering(saved, request, note)
        with Monitor("Predicting", PROGRESS_AFTER) as monitor:
            answering.run(request.output, monitor)
        if summary := answering.summary():
            note(summary)

    def evaluate(self, saved: Saved, request: Evaluating) -> None:
        owner = TableClassifier(saved)
        reader = labelled_file(owner, request.data, request.file, TERMINAL)
        sample_size = SAMPLE_SIZE if request.report else 0
        result, slices = owner.evaluate_by(reader, TERMINAL, request.by, sample_size)
        if request.report:
            from ..._tables.results.report import model_report

            model_report(request.data, saved, {"test": result}, trained=False).save(request.report)
        show(evaluation_summary(result, slices, request.all_classes), request.as_json)

    def describe(self, saved: Saved, top: int, as_json: bool) -> None:
        show(inspection(saved, top), as_json)


def _note_outcome(saved: Saved, chosen_flags: list[str] | None) -> None:
    if chosen_flags is not None:
        chosen = shlex.join(chosen_flags) or "the plain model, as none is clearly better"
        note(f"--auto chose: {chosen}")
    if saved.model.record.ran_out:
        note(
            f"The perceptron did not converge in {saved.algorithm.max_iter} epochs. The classes "
            "may not be linearly separable: `rosenblatt separable` will say. If they are, raise "
            "--epochs. If not, try --algorithm averaged, pocket or kernel."
        )


def _write_suspects(path: str, suspects: list[tuple[str, str, str, float]]) -> None:
    """List the rows whose label seems wrong in a file."""
    names = ["line", "label", "prediction", "margin"]
    write_table(path, {name: [row[j] for row in suspects] for j, name in enumerate(names)})
    note(f"Listed {counted(len(suspects), 'row')} with a disputed label in {path}.")


def _training_json(
    saved: Saved, dataset: Dataset, results: dict[str, Results], chosen_flags: list[str] | None
) -> dict[str, Any]:
    """What `train --json` prints. `chosen_flags` are those that --auto chose, if it ran."""
    record = saved.model.record
    encoding = saved.table_encoding()
    values: dict[str, Any] = {
        "algorithm": saved.algorithm.name,
        "rows": dataset.rows,
        "features": encoding.width,
        "classes": encoding.labels,
        "epochs": record.n_iter,
        "updates": record.n_updates,
        "converged": record.converged,
        "stop_reason": record.stop_reason,
    }
    values |= {f"{name}_accuracy": result.accuracy for name, result in results.items()}
    if "test" in results:
        values["test_rows"] = results["test"].rows
    for name, result in results.items():
        if name != "train":
            values |= {f"{name}_{metric}": value for metric, value in result.metrics().items()}
    if chosen_flags is not None:
        values["chosen"] = chosen_flags
    if saved.pruning:
        values["pruning"] = saved.pruning._asdict()
    return values


def _say_training(
    saved: Saved, dataset: Dataset, results: dict[str, Results], folds: list[float]
) -> None:
    """Print, in words, what was trained and how well it does."""
    encoding = saved.table_encoding()
    multi_label = saved.model.multi_label
    say(
        f"Trained the {saved.algorithm.name} perceptron on {counted(dataset.rows, 'row')}, "
        f"{counted(encoding.width, 'feature')} and "
        f"{len(encoding.labels):,} {'labels' if multi_label else 'classes'}."
    )
    say(saved.model.record.summary(), *decisions_of(saved))
    if saved.pruning:
        say(saved.pruning.summary("row", "precision at 1" if multi_label else "accuracy"))
    titles = {"train": "Train", "cv": f"Cross-validated ({len(folds)} folds)", "test": "Test"}
    for name, result in results.items():
        say(*result_lines(titles[name], result, is_main=name != "train" or len(results) == 1))
        if name == "cv":
            say(f"  By fold: {', '.join(f'{accuracy:.4f}' for accuracy in folds)}.")
