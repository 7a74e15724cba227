"""What a model file holds."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from ..._base.settings import bytes_in
from ..._base.text import counted
from ..._core.algorithms.base import Algorithm
from ..._core.models.base import Model
from ..._core.models.matrices import Matrix
from ..._runtime.calibration import Calibration
from ..._runtime.provenance import Provenance
from ..._runtime.sketch import Sketch
from ..features.encoding import Encoding

if TYPE_CHECKING:
    from ..._tagging.tagger import Tagger


class Pruning(NamedTuple):
    """What `max_size` cost. The accuracies are of a trial that held some training rows out."""

    full_size: int  # in bytes
    size: int
    rows: int = 0  # or tokens
    full_accuracy: float | None = None
    accuracy: float | None = None

    def summary(self, noun: str, measure: str = "accuracy") -> str:
        sizes = f"Pruned the model from {self.full_size:,} bytes to {self.size:,}."
        if not self.rows:
            return f"{sizes} There are too few {noun}s to measure what that cost."
        return (
            f"{sizes} In a trial on {counted(self.rows, f'held-out {noun}')}, that took the "
            f"{measure} from {self.full_accuracy:.4f} to {self.accuracy:.4f}."
        )


@dataclass(eq=False)
class Saved:
    """A trained model, the algorithm that made it, and how to get its features."""

    algorithm: Algorithm
    model: Model
    encoding: Encoding | None = None  # None for an estimator that takes its features as they are
    feature_names: np.ndarray | None = None  # of such an estimator
    fingerprint: str | None = None  # of a checkpoint's training data
    pruning: Pruning | None = None  # it is not saved
    sketch: Sketch | None = None  # of the training rows
    class_rows: np.ndarray | None = None  # how many of those had each class, if that is known
    provenance: Provenance = field(default_factory=Provenance)
    checksum: str | None = field(default=None, init=False)  # of its file; a changed copy has none

    @property
    def max_size(self) -> int | None:
        """The most bytes that its file may take, if there is a limit."""
        settings = self.encoding.options if self.encoding else self.algorithm
        return bytes_in(getattr(settings, "max_size", None))

    @property
    def lineage(self) -> Provenance:
        """The provenance with which a model starts that goes on from this one."""
        return self.provenance.continued(self.checksum)

    @property
    def tagger(self) -> "Tagger":
        return cast("Tagger", self.model)

    @property
    def calibration(self) -> Calibration | None:
        """How its scores become probabilities, if they do."""
        if self.model.calibration:
            return self.model.calibration
        built_in = self.algorithm.probability_slope
        return Calibration(built_in, neurons=True) if built_in else None

    def is_confident(self, X: Matrix, scores: np.ndarray) -> np.ndarray:
        """Whether the model stands by each answer, for rows with these features and scores."""
        return self.model.is_confident(scores) & self.is_familiar(X)

    def is_familiar(self, X: Matrix) -> np.ndarray:
        calibration = self.model.calibration
        return self.table_encoding().are_familiar(X, calibration.ranges if calibration else {})

    def class_names(self) -> list[str]:
        return self.encoding.labels if self.encoding else [*map(str, self.model.classes.tolist())]

    def table_encoding(self) -> Encoding:
        """Return its encoding. An estimator fitted on a matrix takes the columns as they are."""
        if self.encoding:
            return self.encoding
        names = None if self.feature_names is None else self.feature_names.tolist()
        encoding = Encoding.identity(self.model.n_features, names, self.class_names())
        encoding.schema.label_sep = "," if self.model.multi_label else None
        return encoding
