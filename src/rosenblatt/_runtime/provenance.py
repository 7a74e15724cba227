"""Where a model came from."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace

from .. import __version__
from .._base.errors import InputError
from .._base.state import State, Tree
from .._base.text import counted

MOST_NOTES = 2**16  # characters in all


@dataclass(frozen=True)
class Provenance:
    """What is not known is None. It holds no time, so that the same run gives the same bytes."""

    release: str | None = __version__  # of rosenblatt
    data: str | None = None  # the file's name, without its folder
    rows: int | None = None  # that were learnt from it
    digest: str | None = None  # of the data, after the name of the hash function
    parent: str | None = None  # the checksum of the model file that this one went on from
    notes: dict[str, str] = field(default_factory=dict)

    def noting(self, notes: Mapping[str, str] | None) -> "Provenance":
        """Return a copy with these notes added."""
        if notes is None:
            return self
        texts = [*notes, *notes.values()] if isinstance(notes, Mapping) else [None]
        if not all(isinstance(text, str) for text in texts):
            raise InputError('notes must be a dict of strings, such as {"owner": "support"}.')
        if sum(len(str(text)) for text in texts) > MOST_NOTES:
            raise InputError(f"The notes may have at most {MOST_NOTES:,} characters.")
        return replace(self, notes=dict(sorted({**self.notes, **notes}.items())))

    def continued(self, checksum: str | None) -> "Provenance":
        """Return that of a model which goes on from this one, whose file has this checksum."""
        return Provenance(parent=checksum or self.parent, notes=self.notes)

    def sentences(self) -> list[str]:
        """Say what is known. Users' text in it is not escaped."""
        rows = f" on {counted(self.rows, 'row')}" if self.rows else ""
        source = f" {'of' if rows else 'on'} {self.data}" if self.data else ""
        lines = [f"Trained by rosenblatt {self.release}{rows}{source}."] if self.release else []
        if self.digest:
            lines.append(f"The data's digest is {self.digest}.")
        if self.parent:
            lines.append(f"It went on from the model with the checksum {self.parent}.")
        return lines + [f"Note: {key} = {value}" for key, value in self.notes.items()]

    def state(self) -> Tree:
        return asdict(self)

    @staticmethod
    def restore(model_file: State) -> "Provenance":
        if not model_file.has("provenance"):
            return Provenance(release=None)
        state = model_file.child("provenance")
        notes = state.child("notes")
        return Provenance(
            state.optional("release", str),
            state.optional("data", str),
            state.optional("rows", int),
            state.optional("digest", str),
            state.optional("parent", str),
            {key: notes.get(key, str) for key in notes.tree},
        )
