"""Saving a run as it goes, and resuming it exactly."""

import os
import time
from dataclasses import replace

from ..._base.errors import InputError
from ..._base.options import ColumnOptions, FeatureOptions
from ..._base.settings import settings_of
from ..._base.text import Notify, Option
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..data.dataset import Dataset
from ..data.plan import Plan
from ..saving.model_file import read_model, write_model
from ..saving.saved import Saved

_MAY_CHANGE = ("max_iter", "verbose", "n_jobs")  # between a checkpoint and its resumption
_SCRAMBLED = " scrambled"  # ends the fingerprint of a run whose splitter scrambles
_REPEAT = "Repeat the first command, adding --resume."


def _comparable(value: object) -> object:
    """Return a list as a tuple, so that it does not matter which of them an option is."""
    return tuple(value) if isinstance(value, list) else value


class Checkpoints:
    """A run's checkpoint file. It is written at most once in `every` seconds."""

    def __init__(self, path: str, every: float, resume: bool, notify: Notify) -> None:
        self.path, self.every, self.notify = path, every, notify
        self.due = 0.0  # the time from which it may be written again
        self.resumed = None
        if resume and os.path.exists(path):
            self.resumed = read_model(path)
            if self.resumed.fingerprint is None:
                raise InputError(
                    f"{path} is a model, not a checkpoint. Use {Option('from_model')}."
                )
        elif resume:
            notify(f"There is no checkpoint {path} yet, so training starts from the beginning.")

    @property
    def splits_by_place(self) -> bool:
        """Whether the run that is resumed held its rows out by their places in the table."""
        return bool(self.resumed) and not str(self.resumed and self.resumed.fingerprint).endswith(
            _SCRAMBLED
        )

    def plan_for(self, plan: Plan) -> Plan:
        """Return the plan by which a resumed run reads its data as the first run did."""
        plan = replace(plan, fingerprint=True)
        if not (self.resumed and (encoding := self.resumed.encoding)):
            return plan
        for name in settings_of(FeatureOptions).keys() - settings_of(ColumnOptions).keys():
            if name == "scale":  # the fingerprint holds it
                continue
            now, before = getattr(plan.features, name), getattr(encoding.options, name)
            if _comparable(now) != _comparable(before):
                raise InputError(f"{self.path} was made with another {Option(name)}. {_REPEAT}")
        return replace(plan, earlier=encoding, classes=self.resumed.model.classes, grows=False)

    def begin(self, algorithm: Algorithm, dataset: Dataset) -> Model | None:
        """Return the model to go on with, if there is one, once it is known to be of this run."""
        plan = dataset.plan
        shape = dataset.rows, dataset.encoding.width, len(dataset.classes)
        self.algorithm, self.encoding = algorithm, dataset.encoding
        options = f"{dataset.place} {plan.features.scale} {plan.splitter.holdout}"
        self.fingerprint = f"{dataset.fingerprint} {shape} {options}"
        self.fingerprint += "" if self.splits_by_place else _SCRAMBLED
        if not self.resumed:
            return None
        old = self.resumed.algorithm.values() | {"algorithm": self.resumed.algorithm.name}
        new = algorithm.values() | {"algorithm": algorithm.name}
        for name in ("algorithm", *new):
            if old.get(name) != new[name] and name not in _MAY_CHANGE:
                raise InputError(f"{self.path} was made with another {Option(name)}. {_REPEAT}")
        if self.resumed.fingerprint != self.fingerprint:
            raise InputError(
                f"{self.path} was made from other data, or with other options. {_REPEAT}"
            )
        self.notify(f"Resuming after {self.resumed.model.record.n_iter} whole epochs.")
        return self.resumed.model

    def save(self, model: Model) -> None:
        if time.monotonic() >= self.due:
            saved = Saved(self.algorithm, model, self.encoding, fingerprint=self.fingerprint)
            write_model(saved, self.path)
            self.due = time.monotonic() + self.every
