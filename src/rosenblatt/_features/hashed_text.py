"""Text columns of models in format 1, which hashed their words and did not keep them."""

from collections.abc import Iterable

from .._io import arrow
from .._io.cells import Cells
from .._io.schema import Schema
from .._models.matrices import csr_of, side_by_side
from .._onnx import Graph
from .base import Encoder, Features, Unmatched
from .text import cannot_export
from .tokens import Bags, tokenize

BUCKETS = 2**18


class HashedText(Encoder[list[Bags]]):
    """A word's feature is its bucket under scikit-learn's `HashingVectorizer`."""

    name = "hashed text"
    density = "sparse"

    def select(self, schema: Schema) -> list[str]:
        return schema.columns("text")

    def prepare(self, cells: Cells) -> list[Bags]:
        from sklearn.feature_extraction import FeatureHasher

        hasher, bags = FeatureHasher(BUCKETS, input_type="string", alternate_sign=False), []
        for name in self.columns:
            found = tokenize(cells.texts[name].array)
            words = arrow.to_strings(found.words) or [""]  # it refuses to hash nothing
            buckets = hasher.transform([word] for word in words).indices
            bags.append(Bags.of(found._replace(codes=buckets[found.codes], words=None)))
        return bags

    def transform(self, part: list[Bags], unmatched: Unmatched) -> Features:
        return side_by_side([csr_of(b.unit_values(), b.codes, b.starts, BUCKETS) for b in part])

    @property
    def width(self) -> int:
        return BUCKETS * len(self.columns)

    def feature_names(self) -> Iterable[str]:
        return (f"{name}: word bucket {j}" for name in self.columns for j in range(BUCKETS))

    def onnx(self, graph: Graph) -> str:
        raise cannot_export(self.columns)
