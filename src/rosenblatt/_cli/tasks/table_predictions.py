"""The rows that `predict` writes."""

from ..._base.errors import InputError
from ..._core.models.matrices import Matrix
from ..._io.columns.cells import Words
from ..._runtime.answers import AnswerColumns, Extras
from ..._tables.features.encoding import Encoding
from ..._tables.results.explain import Explainer
from ..._tables.saving.saved import Saved
from ..writing.writers import Writer
from .base import Predicting


class Predictions:
    """Writes the columns that the request asks for, after any that it carries through."""

    def __init__(
        self, saved: Saved, encoding: Encoding, writer: Writer, request: Predicting
    ) -> None:
        self.saved, self.model = saved, saved.model
        self.writer = writer
        extras = Extras(request.scores, request.probabilities, request.top or 0, request.explain)
        label_sep = request.file.label_sep or encoding.schema.label_sep
        self.answers = AnswerColumns(
            saved.model, saved.calibration, encoding.labels, extras, writer, label_sep
        )
        self.names = self.answers.names
        self.explainer = Explainer(saved.model, encoding) if request.explain else None

    def write(self, X: Matrix, kept_names: list[str], kept: list[Words]) -> None:
        """Write the answers for a batch. `kept` are its columns that --keep carries through."""
        if clash := set(kept_names) & set(self.names):
            raise InputError(f"--keep: the output has its own column {clash.pop()!r}.")
        kept = [Words(column.codes, list(map(self.writer.text, column.words))) for column in kept]
        for rows, scores in self.model.scores_in_blocks(X):
            reasons = list(self.explainer(X[rows], scores)) if self.explainer else []
            carried = [column.take(rows).tolist() for column in kept]
            familiar = self.saved.is_familiar(X[rows]) if self.answers.abstains else True
            answers = self.answers.columns(scores, reasons, familiar)
            self.writer.write([*kept_names, *self.names], carried + answers)
