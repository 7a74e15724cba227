"""Free text as hashed features. Saved models depend on every detail here."""

import re
import unicodedata
from collections.abc import Sequence

from .._models.matrices import Matrix, csr

BUCKETS = 2**18
# Chinese, Japanese and Thai are written without spaces.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_MARKS = "\u0300-\u036f\u0900-\u0dff"  # accents, and the Indic scripts' vowel signs
_TOKEN = re.compile(rf"([{UNSPACED}]+)|((?:(?![{UNSPACED}])[\w{_MARKS}])+|[^\s.,])")


def tokens(text: str) -> list[str]:
    """Words and symbols; and, where there are no spaces, characters and their pairs."""
    found = []
    for run, word in _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold()):
        found += [word] if word else [*run, *map(str.__add__, run, run[1:])]
    return found


def hashed(texts: Sequence[str]) -> Matrix:
    """One row of unit length per text, equal on each of its tokens' buckets."""
    from sklearn.feature_extraction.text import HashingVectorizer

    hasher = HashingVectorizer(
        analyzer=tokens, n_features=BUCKETS, binary=True, alternate_sign=False
    )
    return csr(hasher.transform(texts))
