"""Collins's perceptron, for tagging sequences."""

import contextlib
import copy
import operator
import threading
import warnings
from itertools import chain
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from .._base.errors import InputError
from .._base.settings import values_of
from .._base.text import counted
from .._core.training.monitor import Monitor
from .._runtime.provenance import Provenance
from .._runtime.tagging.lexicon import as_lists, check_strings, kind_of
from .._tagging.pruning import train_within_size
from .._tagging.schemes import bmes
from .._tagging.settings import SequenceAlgorithm, SequenceSettings
from .._tagging.tagger import Tagger


class SequencePerceptron(BaseEstimator, SequenceSettings):
    """Collins's averaged perceptron, which tags each token of a sentence, by Viterbi decoding.

    X is a list of sentences, and y a list of their tags. A sentence is a list of words, or one
    string that is tagged by character; both get built-in features. Or each token gives its own
    features, as a list of strings or as a dict in which a string is a category and a number is a
    weight. With IOB2, IOB1 or BMES tags, only possible sequences are predicted.

    Parameters
    ----------
    max_iter : int, default=10
        The passes over the sentences.
    margin : float or "auto", default="auto"
        In training, each true tag's score is lowered by this. "auto" is in proportion to the
        number of features that a token has.
    shuffle : bool, default=True
        Visit the sentences in a new order each epoch.
    random_state : int, NumPy generator or None, default=0
        The seed of that order.
    verbose : int, default=0
        Show a progress bar.
    max_size : int or str, default=None
        Prune the tagger until its file takes at most so many bytes, or a size such as "1.5MB".

    Attributes
    ----------
    classes_ : ndarray
        The tags, sorted.
    scheme_ : "iob2", "iob1", "bmes" or None
        How the tags mark spans, if they do.
    n_iter_ : int
        The epochs of the last call.
    n_updates_ : int
        The sentences that have caused an update so far.
    history_ : dict of ndarray
        For each epoch of the last call: the `updates`, and as `loss` the tags that were corrected.
    pruning_ : dict or None
        What `max_size` cost, as in `TableModel`. Its `rows` are tokens.

    References
    ----------
    Collins, "Discriminative Training Methods for Hidden Markov Models", 2002.

    Examples
    --------
    >>> from rosenblatt import SequencePerceptron
    >>> sentences = [["dogs", "bark"], ["the", "bark", "peels"]]
    >>> tagger = SequencePerceptron().fit(sentences, [["NOUN", "VERB"], ["DET", "NOUN", "VERB"]])
    >>> tagger.predict([["the", "dogs", "bark"]])
    [['DET', 'NOUN', 'VERB']]
    >>> SequencePerceptron().fit(["我 喜欢 北京", "他 喜欢 我"]).segment("他喜欢北京")
    ['他', '喜欢', '北京']
    """

    # If it came from a file: the count of updates then, the provenance, and the checksum.
    _loaded: tuple[int, Provenance, str | None] | None = None
    pruning_: dict[str, Any] | None
    _model: Tagger

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in self.__dict__

    @property
    def _fitted(self) -> Tagger:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This SequencePerceptron is not fitted yet. Call 'fit' first.")
        return self._model

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted.classes

    @property
    def scheme_(self) -> str | None:
        return self._fitted.scheme

    @property
    def n_iter_(self) -> int:
        return self._fitted.record.n_iter

    @property
    def n_updates_(self) -> int:
        return self._fitted.record.n_updates

    @property
    def history_(self) -> dict[str, np.ndarray]:
        return self._fitted.record.history

    def _paused(self) -> contextlib.AbstractContextManager[object]:
        """A context in which `partial_fit`, which changes the model in place, waits."""
        return self.__dict__.get("_lock", contextlib.nullcontext())

    def _snapshot(self) -> Tagger:
        """The tagger; or a copy of it, if `partial_fit` may go on to change it."""
        with self._paused():
            return copy.deepcopy(self._fitted) if "_lock" in self.__dict__ else self._fitted

    def __getstate__(self) -> dict[str, Any]:
        state = {key: value for key, value in super().__getstate__().items() if key != "_lock"}
        if "_model" in state:
            state["_model"] = self._snapshot()
        return state

    def _configured(self) -> SequenceAlgorithm:
        return SequenceAlgorithm(**values_of(self, SequenceSettings)).checked()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the sentences X and their tags y. Without y, X is segmented text.

        Each sentence is then a string with spaces between its words, or a list of its words.
        """
        return self._train(self._configured(), X, y, None)

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Make one pass over more sentences, which may bring new words and tags."""
        settings = self._configured().replace(max_iter=1, max_size=None)
        if self.max_size:
            warnings.warn(
                "partial_fit does not prune, so the tagger may outgrow max_size.", stacklevel=2
            )
        with self.__dict__.setdefault("_lock", threading.RLock()):
            self._train(settings, X, y, self.__dict__.get("_model"))
            self._model.record.stop_reason = "partial_fit"
        return self

    def _train(self, settings: SequenceAlgorithm, X: Any, y: Any, earlier: Tagger | None) -> Self:
        """Train a new tagger, or continue training `earlier` in place."""
        sentences, taggings = tagged(X, y)
        kind = kind_of(sentences)
        if not kind:
            raise InputError("There is no token to learn from.")
        check_strings(sentences, earlier.lexicon.kind if earlier else kind)
        with Monitor(delay=0 if settings.verbose else None) as monitor:
            saved = train_within_size(settings, kind, sentences, taggings, monitor, earlier)
        self._model = saved.tagger
        if earlier is None:
            self.__dict__.pop("_loaded", None)
        self.pruning_ = saved.pruning._asdict() if saved.pruning else None
        return self

    def predict(self, X: Any) -> list[list[Any]]:
        """A list of tags for each sentence."""
        with self._paused():
            return self._fitted.tag(self._model.lexicon.checked(X))

    def score(self, X: Any, y: Any = None) -> float:
        """The share of the tokens whose tag is right. y is as in `fit`."""
        sentences, taggings = tagged(X, y)
        predicted_tags = chain.from_iterable(self.predict(sentences))
        true_tags = chain.from_iterable(taggings)
        n_tokens = sum(map(len, sentences))
        if not n_tokens:
            raise InputError("There is no token to score.")
        return float(sum(map(operator.eq, predicted_tags, true_tags)) / n_tokens)

    def segment(self, text: str) -> list[str]:
        """The words of a text. Joined again they are the text, less its white space."""
        with self._paused():
            return self._fitted.segment_one(text)


def tagged(X: Any, y: Any) -> tuple[list[Any], list[Any]]:
    """The sentences and their tags, checked to match. Without y, X is segmented text."""
    sentences = as_lists(X, "X")
    if y is None:
        word_lists = [
            sentence.split() if isinstance(sentence, str) else sentence for sentence in sentences
        ]
        has_features = kind_of(word_lists) == "features"
        if has_features or not all(isinstance(word, str) for word in chain(*word_lists)):
            raise InputError("y is needed, unless X is segmented text.")
        return ["".join(words) for words in word_lists], list(map(bmes, word_lists))
    taggings = as_lists(y, "y")
    if len(taggings) != len(sentences):
        raise InputError(f"X has {counted(len(sentences), 'sentence')}, and y {len(taggings):,}.")
    for i, (tokens, tags) in enumerate(zip(sentences, taggings, strict=True)):
        if len(tokens) != len(tags):
            hint = " A string is tagged by character: for words, pass a list of them."
            raise InputError(
                f"X[{i}] has {counted(len(tokens), 'token')}, but y[{i}] has "
                f"{counted(len(tags), 'tag')}.{hint if isinstance(tokens, str) else ''}"
            )
    return sentences, taggings
