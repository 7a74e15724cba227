"""From sentences to the keys of their tokens' features."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ..._base.text import quoted
from ..unicode import normalised
from .templates import REACH, TEMPLATES

Kind = Literal["words", "characters", "features"]
BITS = 28  # for each of a key's two attributes. Its template's number is above them.
ABSENT = -1
LARGEST = 1e12  # of a feature's value, so that no float32 score can overflow
_PART = 2**10  # tokens whose keys are held at a time
_OUTSIDE = 0  # the word, and the attribute, of a place beyond the sentence


class Keys(NamedTuple):
    """The features of some tokens, end to end. A key is the integer that names a feature."""

    parts: Iterable[np.ndarray]  # all the tokens' keys, a part at a time
    entries: np.ndarray  # where each token's keys start, and then where the last ones end
    values: np.ndarray  # empty if all are 1


_CHARACTERS = "single characters, as it was trained on strings or without y"


def kind_of(sentences: Sequence[Any]) -> Kind | None:
    """The kind of the sentences' tokens, judged by the first. None if there is no token."""
    for sentence in sentences:
        if len(sentence):
            if isinstance(sentence, str):
                return "characters"
            return "words" if isinstance(next(iter(sentence)), str) else "features"
    return None


def make_keys(
    words: np.ndarray, places: np.ndarray, table: np.ndarray, templates: np.ndarray, out: np.ndarray
) -> None:
    """A key for each template at each of these places in `words`, which are rows of `table`.

    A template is an attribute's column and its offset, twice. An `ABSENT` attribute, which has
    every bit set, gives an `ABSENT` key.
    """
    columns, offsets = templates[:, 0::2], templates[:, 1::2]
    attributes = table[words[places[:, None, None] + offsets], columns].astype(np.int64)
    keys = np.arange(len(templates)) << 2 * BITS | attributes[..., 0] << BITS | attributes[..., 1]
    np.maximum(keys, ABSENT, out=out)


def split_keys(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each key's template, and the numbers of its two strings."""
    return keys >> 2 * BITS, (keys >> BITS) % 2**BITS, keys % 2**BITS


def join_keys(templates: np.ndarray, firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return templates.astype(np.int64) << 2 * BITS | firsts.astype(np.int64) << BITS | seconds


class Lexicon:
    """The strings that features are made of, and each training word's attributes."""

    def __init__(
        self, kind: Kind, strings: Sequence[str] = (), table: np.ndarray | None = None
    ) -> None:
        self.kind = kind
        self.numbers = dict(zip(strings, range(1, len(strings) + 1), strict=True))
        self.table = np.zeros((1, self.width), np.int32) if table is None else table
        words = (strings[number - 1] for number in self.table[1:, 0].tolist())
        self.words = {word: row for row, word in enumerate(words, 1)}  # each one's row in `table`

    @property
    def width(self) -> int:
        """The number of attributes that a word has."""
        return 1 if self.kind == "features" else len(TEMPLATES[self.kind].attributes_of([]))

    def checked(self, X: Any) -> list[Any]:
        """What a user passed, as a list of sentences."""
        sentences = as_lists(X, "X")
        check_strings(sentences, self.kind)
        return sentences

    def keeping(self, keys: np.ndarray) -> tuple["Lexicon", np.ndarray]:
        """A lexicon of no words and only the strings of these keys, and the keys in its numbers."""
        templates, firsts, seconds = split_keys(keys)
        used = np.union1d(np.append(firsts, seconds), _OUTSIDE)
        strings = ["", *self.numbers]
        lexicon = Lexicon(self.kind, [strings[number] for number in used[1:].tolist()])
        return lexicon, join_keys(templates, *np.searchsorted(used, [firsts, seconds]))

    def knows(self, word: str) -> bool:
        return word in self.words or normalised("NFC", word) in self.words

    def keys(
        self, sentences: Sequence[Any], sizes: np.ndarray, grow: bool, make: Callable[..., None]
    ) -> Keys:
        """The keys of the tokens of these sentences, whose lengths are `sizes`.

        With `grow`, new strings are kept. A refused token leaves the lexicon as it was.

        `make` is `make_keys`, or its compiled twin.
        """
        if self.kind == "features":
            return self._feature_keys(sentences, grow)
        rows, table = self._rows(sentences, grow)
        # The sentences lie end to end, with `REACH` empty places around each.
        places = np.arange(len(rows)) + REACH * np.repeat(np.arange(1, len(sizes) + 1), sizes)
        words = np.full(len(rows) + REACH * (len(sizes) + 1), _OUTSIDE, np.int32)
        words[places] = rows
        templates, values = TEMPLATES[self.kind].table, TEMPLATES[self.kind].values

        def parts() -> Iterator[np.ndarray]:
            for first in range(0, len(rows), _PART):
                block = places[first : first + _PART]
                out = np.empty((len(block), len(templates)), np.int64)
                make(words, block, table, templates, out)
                yield out.ravel()

        return Keys(parts(), np.arange(len(rows) + 1) * len(templates), np.tile(values, len(rows)))

    def _rows(self, sentences: Sequence[Any], grow: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each token's row in a table of attributes, and that table. Only new words need work."""
        try:
            tokens = list(chain.from_iterable(sentences))
            rows = np.fromiter(map(self.words.get, tokens, repeat(ABSENT)), np.int32, len(tokens))
            unknown = list(map(tokens.__getitem__, np.flatnonzero(rows < 0).tolist()))
            composed = {word: normalised("NFC", word) for word in dict.fromkeys(unknown)}
        except TypeError:
            raise self._refusal(sentences) from None
        if self.kind == "characters" and any(len(word) != 1 for word in composed):
            raise self._refusal(sentences)
        different = dict.fromkeys(composed.values())
        new = [word for word in different if not (grow and word in self.words)]
        columns = TEMPLATES[self.kind].attributes_of(new).values()
        added = np.array([self._numbered(strings, grow) for strings in columns], np.int32).T
        table = self.table
        is_unknown = rows < 0
        if not grow and 8 * len(rows) < len(table):  # a short text must not copy the whole table
            table = table[np.append(_OUTSIDE, rows)]
            rows = np.arange(1, len(table), dtype=np.int32)
        row_of = dict(zip(new, range(len(table), len(table) + len(new)), strict=True))
        table = np.ascontiguousarray(np.concatenate([table, added])) if new else table
        if grow:
            self.table = table  # first, so that an interruption leaves no word without its row
            self.words |= row_of
            row_of = self.words
        rows[is_unknown] = [row_of[composed[word]] for word in unknown]
        return rows, table

    def _numbered(self, strings: Iterable[str], grow: bool) -> list[int]:
        """Each string's number. A new one gets the next with `grow`, and else is `ABSENT`."""
        numbers = self.numbers
        if grow:
            return [numbers.setdefault(string, len(numbers) + 1) for string in strings]
        return list(map(numbers.get, strings, repeat(ABSENT)))

    def _refusal(self, sentences: Sequence[Any]) -> InputError:
        """The error that names the first token of the wrong kind."""
        is_word = self.kind == "words"
        for s, sentence in enumerate(sentences):
            for t, token in enumerate(sentence):
                if not (isinstance(token, str) and (is_word or len(token) == 1)):
                    return InputError(
                        f"X[{s}][{t}] is {_describe_token(token)}, but this model's tokens are "
                        f"{'strings' if is_word else _CHARACTERS}."
                    )
        return InputError("X holds a token that cannot be read.")

    def _feature_keys(self, sentences: Sequence[Any], grow: bool) -> Keys:
        """The keys of tokens that are features already. A key is the number of a feature's name."""
        keys, values, entries = array("q"), array("f"), [0]
        strings_before = len(self.numbers)
        for s, sentence in enumerate(sentences):
            for t, token in enumerate(sentence):
                try:
                    features = _features(token, "")
                except InputError as error:
                    while len(self.numbers) > strings_before:
                        self.numbers.popitem()
                    raise InputError(f"X[{s}][{t}]: {error}") from None
                keys.extend(self._numbered(features, grow))
                values.extend(features.values())
                entries.append(len(keys))
        all_keys = np.asarray(keys, np.int64)
        parts = np.array_split(all_keys, 1 + len(all_keys) // 2**16)
        return Keys(parts, np.array(entries), np.asarray(values, np.float32))

    def names(self, keys: Iterable[int]) -> list[str]:
        """The name of each key's feature, such as `suffix2[0] = ed`."""
        strings = ["(outside)", *self.numbers]
        mask = 2**BITS - 1
        if self.kind == "features":
            return [strings[key] for key in keys]
        names = []
        for key in keys:
            template = TEMPLATES[self.kind].names[key >> 2 * BITS]
            first, second = strings[key >> BITS & mask], strings[key & mask]
            attributes = f"{first} | {second}" if "|" in template else first
            names.append(f"{template} = {attributes}")
        return names


def _describe_token(token: Any) -> str:
    """How a message speaks of a token that is refused."""
    if isinstance(token, str):
        return quoted(token)
    is_nan = isinstance(token, float) and token != token
    return "missing" if token is None or is_nan else f"of type {type(token).__name__}"


def _features(token: Any, prefix: str) -> dict[str, float]:
    """A token's own features, named as python-crfsuite names them."""
    features: dict[str, float] = {}
    if isinstance(token, list | tuple | set | frozenset):
        if not all(isinstance(name, str) for name in token):
            raise InputError("a list of features must hold only strings.")
        for name in sorted(token) if isinstance(token, set | frozenset) else token:
            features[prefix + name] = features.get(prefix + name, 0) + 1
        return features
    if not isinstance(token, dict | Mapping):
        raise InputError(f"{quoted(token)} is not a dict of features or a list of strings.")
    for key, value in token.items():
        if isinstance(value, str):
            features[f"{prefix}{key}:{value}"] = 1
        elif isinstance(value, bool | float | Real | np.bool_):
            if not abs(value) <= LARGEST:  # type: ignore[operator]
                raise InputError(f"{quoted(key)} is not a number, or is beyond {LARGEST:g}.")
            if value:
                features[f"{prefix}{key}"] = float(value)
        elif value is not None:
            features |= _features(value, f"{prefix}{key}:")
    return features


def as_lists(argument: Any, name: str) -> list[Any]:
    """The user's X or y as a list, checked to hold a sequence for each sentence."""
    if isinstance(argument, str | Mapping) or hasattr(argument, "columns"):
        raise InputError(f"{name} must be a list with an item for each sentence.")
    sentences = list(argument)
    for kind in set(map(type, sentences)):
        if issubclass(kind, Mapping | set | bytes) or not hasattr(kind, "__len__"):
            s = list(map(type, sentences)).index(kind)
            raise InputError(
                f"{name}[{s}] must be a list, not {kind.__name__}: {name} is a list of sentences."
            )
    return sentences


def check_strings(sentences: list[Any], kind: Kind) -> None:
    """Refuse a sentence that is one string, unless the tokens are characters."""
    if kind == "characters":
        return
    for s, sentence in enumerate(sentences):
        if isinstance(sentence, str) and sentence:
            raise InputError(
                f"X[{s}] is one string, but this model's sentences are lists of tokens. For one "
                "sentence, pass [tokens]."
            )
