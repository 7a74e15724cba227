"""One run of `train`: from a file to a model, in memory, streamed or on a cluster."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from .._data.dataset import Plan
from .._data.evaluation import Evaluation
from .._data.memory import require_room
from .._data.model_file import Saved, read_model, write_model
from .._data.options import ColumnOptions, FileOptions
from .._models.base import Model, Record
from .._models.kernel import KernelModel
from .._training.monitor import Monitor
from .flags import Given, flag, settings_of
from .loading import SAMPLE_SIZE, describe, evaluate_file, read_dataset, with_typed_labels
from .output import PROGRESS_AFTER, note

LINEAR_ONLINE = ("averaged", "primal", "error-correction")


class Job:
    def __init__(
        self,
        data: str,
        file: FileOptions,
        columns: ColumnOptions,
        algorithm: str | None,
        given: Given,
        from_model: str | None,
    ) -> None:
        self.data, self.file, self.columns = data, file, columns
        self.earlier = _continued(from_model, algorithm, given, columns) if from_model else None
        defaults = self.earlier.settings if self.earlier else None
        algorithm = self.earlier.algorithm if self.earlier else algorithm or "averaged"
        self.settings: Any = settings_of(algorithm, given, defaults)
        self.client: Any = None

    def _require_linear_online(self, option: str) -> None:
        if self.settings._algorithm not in LINEAR_ONLINE:
            raise ValueError(
                f"{option} works with --algorithm {', '.join(LINEAR_ONLINE)}; "
                f"{self.settings._algorithm} must keep the rows."
            )

    def prepare(self, scale: bool, holdout: float, stream: bool, test: str | None) -> None:
        if stream:
            self._require_linear_online("--stream")
            if getattr(self.settings, "early_stopping", False):
                raise ValueError(
                    "--early-stopping sets rows aside in memory, so it cannot --stream."
                )
        if test and test != "-":
            os.stat(test)  # a slip in its name should not cost the training
        self.test = test
        self.plan = Plan(
            scale=scale,
            merge_labels=self.columns.merge_labels,
            holdout=holdout,
            seed=self.settings.random_state or 0,
            shuffle=getattr(self.settings, "shuffle", True),
            stream=stream,
            earlier=self.earlier.encoding if self.earlier else None,
            way_out=f"Use --stream, with --algorithm {' or '.join(LINEAR_ONLINE[:2])}.",
        )

    def save_as_it_goes(self, path: str | None, every: float, resume: bool) -> None:
        self.checkpoint, self.every, self.due, self.resumed = path, every, 0.0, None
        if not path:
            return
        self._require_linear_online("--checkpoint")
        self.plan.fingerprint = True
        if resume and os.path.exists(path):
            self.resumed = read_model(path)
            if self.resumed.fingerprint is None:
                raise ValueError(f"{path} is a model, not a checkpoint. Use --from-model.")
        elif resume:
            note(f"There is no checkpoint {path} yet, so training starts from the beginning.")

    @contextlib.contextmanager
    def cluster(
        self, workers: int | None, scheduler: str | None, dashboard: bool
    ) -> Iterator[None]:
        if not (workers or scheduler):
            yield
            return
        if (workers and scheduler) or self.plan.stream or self.data == "-":
            raise ValueError(
                "Choose one of --workers, --scheduler and --stream; workers cannot read standard "
                "input."
            )
        from .._cluster.connect import connect
        from .._cluster.mixing import check_distributable

        check_distributable(self.settings)
        with connect(workers, scheduler, dashboard) as self.client:
            yield

    def run(self) -> Saved:
        self.dataset = dataset = self._read()
        from .._training.epochs import unconverged_advice
        from .._training.fitting import require_two_classes

        require_two_classes(dataset.classes)
        if self.plan.holdout and not dataset.held_rows:
            raise ValueError(f"--holdout {self.plan.holdout} holds out none of so few rows.")
        planes = len(dataset.classes) if len(dataset.classes) > 2 else 1
        require_room(
            40 * planes * dataset.encoding.width,
            "The weights",
            "Leave out wide columns with --ignore, or use fewer classes.",
        )
        self.settings = with_typed_labels(self.settings, dataset.encoding.labels, dataset.classes)
        delay = 0 if self.settings.verbose else PROGRESS_AFTER
        with Monitor("Training", delay, self._save if self.checkpoint else None) as monitor:
            model = self._train(monitor)
        if advice := unconverged_advice(self.settings, model, command_line=True):
            note(advice)
        return Saved.of(self.settings, model, encoding=dataset.encoding)

    def _read(self) -> Any:
        if self.client is None:
            return read_dataset(self.data, self.file, self.columns, self.plan)
        from .._cluster.files import ClusterDataset

        dataset = ClusterDataset(self.client, self.data, self.file, self.columns, self.plan, note)
        describe(dataset.encoding)
        return dataset

    def _train(self, monitor: Monitor) -> Model:
        from .._training.dual import fit_dual
        from .._training.epochs import run_epochs
        from .._training.fitting import fit
        from .._training.linear import Streamed, fit_linear, new_model
        from .._training.recipes import class_costs

        settings, dataset, model = self.settings, self.dataset, self._starting_model()
        if dataset.batch and model is None:
            return fit(settings, dataset.classes, dataset.batch, monitor)
        model = model or new_model(settings, dataset.classes, dataset.encoding.width, float)
        if isinstance(model, KernelModel):
            return fit_dual(settings, model, dataset.batch, monitor)
        if dataset.batch:
            return fit_linear(settings, model, dataset.batch, monitor)
        costs = class_costs(settings, dataset.classes, dataset.counts)
        if self.client:
            source = dataset.source(settings, costs)
        else:
            source = Streamed(settings, costs, dataset.rows, dataset.batches, monitor)
        run_epochs(settings, model, source, monitor)
        return model

    def _starting_model(self) -> Model | None:
        if resumed := self.resumed:
            now = self.settings._values()
            changed = [name for name, value in now.items() if resumed.settings.get(name) != value]
            changed = [name for name in changed if name not in ("max_iter", "verbose", "n_jobs")]
            if resumed.algorithm != self.settings._algorithm or changed:
                option = (
                    flag(changed[0])
                    if resumed.algorithm == self.settings._algorithm
                    else "--algorithm"
                )
                raise ValueError(
                    f"{self.checkpoint} was made with another {option}. Repeat the first command, "
                    "adding --resume."
                )
            if resumed.fingerprint != self._fingerprint():
                raise ValueError(
                    f"{self.checkpoint} was made from other data, or with other options. Repeat "
                    "the first command, adding --resume."
                )
            note(f"Resuming after {resumed.model.record.n_iter} whole epochs.")
            return resumed.model
        if self.earlier is None:
            return None
        model, classes = self.earlier.model, self.dataset.classes
        if model.classes.dtype.kind != classes.dtype.kind:
            raise ValueError(
                "The model's labels are whole numbers, but some of this file's are not."
            )
        model = model.with_classes(classes) if len(classes) > len(model.classes) else model
        return replace(model, record=Record(n_updates=model.record.n_updates))

    def _fingerprint(self) -> str:
        plan, place = (
            self.plan,
            "cluster" if self.client else "stream" if self.plan.stream else "memory",
        )
        shape = self.dataset.rows, self.dataset.encoding.width, len(self.dataset.classes)
        return f"{self.dataset.fingerprint} {shape} {place} {plan.scale} {plan.holdout}"

    def _save(self, model: Model) -> None:
        if time.monotonic() >= self.due:
            more = {"encoding": self.dataset.encoding, "fingerprint": self._fingerprint()}
            write_model(Saved.of(self.settings, model, **more), str(self.checkpoint))
            self.due = time.monotonic() + self.every

    def evaluate(self, saved: Saved, sample: bool) -> dict[str, Evaluation]:
        own, held = self.dataset.evaluate(saved.model, SAMPLE_SIZE * sample)
        if self.test:
            held = evaluate_file(
                saved, self.dataset.encoding, self.test, self._test_options(), sample
            )
        return {"train": own, **({"test": held} if held else {})}

    def _test_options(self) -> FileOptions:
        """The model now knows the label by name; and a test file's format is its own."""
        same_kind = os.path.splitext(self.data)[1] == os.path.splitext(str(self.test))[1]
        return replace(self.file, label=None, format=self.file.format if same_kind else None)


def _continued(path: str, algorithm: str | None, given: Given, columns: ColumnOptions) -> Saved:
    saved = read_model(path)
    if saved.encoding is None:
        raise ValueError(
            f"{path} was saved from Python, so it does not know its columns. Use partial_fit."
        )
    if saved.algorithm in ("pocket", "dual"):
        raise ValueError(
            f"The {saved.algorithm} algorithm is not online, so it cannot go on with new data."
        )
    fixed = [
        name
        for name in given
        if name in ("kernel", "gamma", "degree", "coef0", "average", "activation", "fit_intercept")
        and given[name] != saved.settings.get(name)
    ]
    fixed += [
        name for name in ("ignore", "numeric", "categorical", "text") if getattr(columns, name)
    ]
    if fixed or algorithm not in (None, saved.algorithm):
        raise ValueError(
            f"{flag(fixed[0] if fixed else 'algorithm')} is fixed by the model in --from-model."
        )
    return saved
