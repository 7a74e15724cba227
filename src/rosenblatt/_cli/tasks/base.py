"""What a task is, and what the commands ask of one."""

from collections.abc import Collection
from dataclasses import MISSING, dataclass, fields
from typing import ClassVar, TypeVar

from ..._base.errors import InputError
from ..._base.options import FeatureOptions, FileOptions
from ..._base.settings import changed_values
from ..._base.text import flag
from ..._tables.saving.destination import Destination
from ..._tables.saving.saved import Saved
from ..flags import GivenSettings
from ..writing.overwriting import writes_folder


@dataclass(kw_only=True)
class CommandRequest:
    """A command's flags. Those that have a default here are for some tasks only."""

    data: str
    file: FileOptions

    def optional_flags(self) -> list[str]:
        """The names of the flags that were given, among those that only some tasks take."""
        optional = (field for field in fields(self) if field.default is not MISSING)
        return [field.name for field in optional if getattr(self, field.name) != field.default]


RequestT = TypeVar("RequestT", bound=CommandRequest)


@dataclass(kw_only=True)
class Training(CommandRequest):
    """The flags of `train`."""

    output: Destination | None
    algorithm: str | None
    earlier: Saved | None  # the model in --from-model
    settings: GivenSettings
    features: FeatureOptions
    test: str | None
    holdout: float | None
    report: str | None
    as_json: bool
    merge_labels: bool
    checkpoint_every: float
    dashboard: bool
    notes: dict[str, str]
    cv: int | None = None
    permutations: int = 0
    suspects: str | None = None
    stream: bool = False
    checkpoint: str | None = None
    resume: bool = False
    workers: int | None = None
    scheduler: str | None = None

    def optional_flags(self) -> list[str]:
        return [*super().optional_flags(), *changed_values(self.features), *self.settings]


@dataclass(kw_only=True)
class Predicting(CommandRequest):
    """The flags of `predict`."""

    output: str | None
    as_json: bool
    scores: bool = False
    probabilities: bool = False
    top: int | None = None
    explain: bool = False
    keep: list[str] | None = None
    jsonl: bool = False
    only: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    resume: bool = False

    @property
    def by_parts(self) -> bool:
        """Whether each part of a folder is to get a file of its own."""
        return writes_folder(self.data, self.output)


@dataclass(kw_only=True)
class Evaluating(CommandRequest):
    """The flags of `evaluate`."""

    report: str | None
    as_json: bool
    all_classes: bool
    by: str | None = None


class Task:
    """How one kind of model is trained, used, measured and described."""

    title: ClassVar[str]  # as in "does not apply to a tagger"
    flags: ClassVar[Collection[str] | None] = None  # the optional ones that it takes, if not all

    def accepted(self, request: RequestT) -> RequestT:
        """Return the request, or refuse it if it has a flag that this task does not take."""
        if self.flags is None:
            return request
        for name in request.optional_flags():
            if name not in self.flags:
                raise InputError(f"{flag(name)} is for tables, and does not apply to {self.title}.")
        return request

    def train(self, request: Training) -> None:
        raise NotImplementedError

    def predict(self, saved: Saved, request: Predicting) -> None:
        raise NotImplementedError

    def evaluate(self, saved: Saved, request: Evaluating) -> None:
        raise NotImplementedError

    def describe(self, saved: Saved, top: int, as_json: bool) -> None:
        raise NotImplementedError

    def require_online(self) -> None:
        """Refuse `learn`, unless this task can learn row by row."""
