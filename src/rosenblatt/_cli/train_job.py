"""The steps of `train`. This module is heavy: import it inside the command."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import replace

from .._algorithms.base import Algorithm
from .._options import FileOptions
from .._persist.model_file import read_model
from .._persist.saved import Saved
from .._pipeline.checkpoints import Checkpoints
from .._pipeline.dataset import Dataset, StreamedDataset
from .._pipeline.evaluation import Evaluation
from .._pipeline.plan import Plan
from .._pipeline.training import check_continuable, continued, train_on, with_typed_labels
from .._training.monitor import Monitor
from .flags import Given, algorithm_of
from .loading import SAMPLE_SIZE, describe, evaluate_file, read_dataset
from .output import PROGRESS_AFTER, note


def choose_algorithm(
    name: str | None, given: Given, from_model: str | None, plan: Plan
) -> tuple[Algorithm, Saved | None]:
    """The algorithm, and the model to go on with. The plan is set to suit them."""
    earlier = read_model(from_model) if from_model else None
    if earlier is None:
        algorithm = algorithm_of(name or "averaged", given)
    elif name in (None, earlier.algorithm.name):
        algorithm = algorithm_of(earlier.algorithm.name, given, earlier.algorithm.values())
        check_continuable(earlier, algorithm, plan.features)
        plan.earlier, plan.classes = earlier.encoding, earlier.model.classes
    else:
        raise ValueError("--algorithm is fixed by the model in --from-model.")
    if plan.stream:
        algorithm.require("stream")
    plan.seed = algorithm.random_state if isinstance(algorithm.random_state, int) else 0
    plan.shuffle = algorithm.shuffle
    plan.way_out = "Use --stream." if not algorithm.obstacle("stream") else plan.way_out
    return algorithm, earlier


@contextlib.contextmanager
def open_dataset(
    data: str,
    file: FileOptions,
    plan: Plan,
    workers: int | None,
    scheduler: str | None,
    dashboard: bool,
) -> Iterator[Dataset]:
    """In memory, on disk, or on a cluster that lasts as long as this context."""
    if workers or scheduler:
        from .._cluster.connect import connect
        from .._cluster.dataset import read_folder

        with connect(workers, scheduler, dashboard) as client:
            remote = read_folder(client, data, file, plan, note)
            describe(remote.encoding.schema)
            yield remote
    elif plan.stream:
        with Monitor("Reading", PROGRESS_AFTER) as monitor:
            streamed = StreamedDataset(plan.reader(data, file, note), plan, monitor)
        describe(streamed.encoding.schema)
        yield streamed
    else:
        yield read_dataset(data, file, plan)


def train_model(
    dataset: Dataset, algorithm: Algorithm, earlier: Saved | None, checkpoints: Checkpoints | None
) -> Saved:
    algorithm = with_typed_labels(algorithm, dataset.encoding, dataset.classes)
    model = checkpoints.begin(algorithm, dataset) if checkpoints else None
    if model is None and earlier:
        model = continued(earlier, algorithm, dataset.classes)
    delay = 0 if algorithm.verbose else PROGRESS_AFTER
    with Monitor("Training", delay, checkpoints.save if checkpoints else None) as monitor:
        saved = train_on(dataset, algorithm, monitor, model)
    if saved.model.record.ran_out:
        note(
            f"The perceptron did not converge in {algorithm.max_iter} epochs. The classes may not "
            "be linearly separable: `rosenblatt separable` will say. If they are, raise --epochs. "
            "If not, try --algorithm averaged, pocket or kernel."
        )
    return saved


def evaluate_model(
    saved: Saved, dataset: Dataset, data: str, test: str | None, file: FileOptions, sample: bool
) -> dict[str, Evaluation]:
    own, held = dataset.evaluate(saved.model, SAMPLE_SIZE if sample else 0)
    if test:
        # The model now knows the label by name; and a test file's format is its own.
        same_kind = os.path.splitext(data)[1] == os.path.splitext(test)[1]
        file = replace(file, label=None, format=file.format if same_kind else None)
        held = evaluate_file(saved, dataset.encoding, test, file, sample)
    return {"train": own, "test": held} if held else {"train": own}
