"""What the user asked for, and what is chosen where they asked for nothing."""

from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from .._base.errors import InputError
from .._base.options import COLUMN_TYPES, ROLES, DecisionOptions, FeatureOptions, options_set_in
from .._base.settings import changed_values, settings_of, values_of
from .._base.text import Option, listed, quoted
from .._core.algorithms.base import Algorithm
from .._runtime.spelling import Lookup
from .defaults import Shape, settings_for
from .features.encoding import Encoding
from .saving.saved import Saved

Choice = dict[str, Any]  # values of options, and of the algorithm's settings

# The settings that may be chosen for the user, and which a model then keeps as it goes on.
_CHOSEN = ("max_iter", "margin", "class_weight", "relative_margin", "intercept_step", "rivals")
_SEARCHED = ("bins", "conjunctions", "cross", "word_ngrams", "char_ngrams")  # by `auto`
# The options that may differ from those of the model that goes on.
_CHANGEABLE = ("multi_label", "probability", "max_size", *ROLES, *settings_of(DecisionOptions))


@dataclass(frozen=True)
class Recipe:
    """An algorithm and the options of the features.

    `named` has the settings that the user gave. They are kept, even where they equal the defaults.
    """

    algorithm: Algorithm
    options: FeatureOptions = field(default_factory=FeatureOptions)
    named: frozenset[str] = frozenset()

    @property
    def seed(self) -> int:
        """The seed of the splits, and of features that are drawn at random."""
        seed = self.algorithm.random_state
        return int(seed) if isinstance(seed, Integral) else 0

    @property
    def keeps_rows(self) -> bool:
        """Whether its model holds training rows, and so learns more by batches, not in a stream."""
        return "stream" not in self.algorithm.abilities

    def require(self, *traits: str) -> None:
        """Refuse a job with these traits, if the algorithm or an option cannot go with it."""
        self.algorithm.require(*traits, *options_set_in(self.options))

    def is_free(self, name: str) -> bool:
        """Whether this setting or option exists, and the user has left it to be chosen."""
        owner = self.options if name in settings_of(FeatureOptions) else self.algorithm
        if name in self.named or name not in settings_of(type(owner)):
            return False
        return getattr(owner, name) == getattr(type(owner), name)

    def with_choice(self, choice: Choice) -> Self:
        """Return the recipe that gives, without a search, what `auto` has chosen."""
        option_names = settings_of(FeatureOptions).keys() & choice.keys()
        changes = {name: choice[name] for name in option_names}
        for kind in changes.keys() & {
            *COLUMN_TYPES,
            "levels",
        }:  # these columns are added to any that the user named
            named = getattr(self.options, kind)
            changes[kind] = [*([named] if isinstance(named, str) else named), *choice[kind]]
        settings = {name: value for name, value in choice.items() if name not in option_names}
        return replace(
            self,
            algorithm=self.algorithm.replace(**settings),
            options=replace(self.options, auto=False, **changes),
            named=self.named.union(settings),
        )

    def choice_in(self, saved: Saved) -> Choice:
        """Return what `auto` chose in a run of this recipe that left this checkpoint."""
        options = saved.table_encoding().options
        values = saved.algorithm.values() | changed_values(options)
        defaults = self.algorithm.values() | values_of(self.options)
        choice = {
            name: values[name]
            for name in filter(self.is_free, (*_SEARCHED, *_CHOSEN))
            if values.get(name, defaults[name]) != defaults[name]
        }
        for kind in ("levels", "date"):  # it adds columns to those that the user named
            named = getattr(self.options, kind)
            if added := getattr(options, kind)[1 if isinstance(named, str) else len(named) :]:
                choice[kind] = list(added)
        return choice | ({"cross": "all"} if "cross" in choice else {})

    @property
    def has_defaults(self) -> bool:
        """Whether the data's shape chooses what the user has not set."""
        return self.algorithm.name == "averaged"

    def defaults_for(self, shape: Shape) -> Choice:
        """Return the settings that this shape calls for, among those that are left to be chosen."""
        settings = settings_for(shape) if self.has_defaults else {}
        if getattr(self.algorithm, "margin", None) != "auto":
            settings.pop("relative_margin", None)
        return {name: value for name, value in settings.items() if self.is_free(name)}

    def resuming(self, checkpoint: Saved) -> Self:
        """Return the recipe with what was chosen for the run that left this checkpoint."""
        values = checkpoint.algorithm.values()
        chosen = {name: values[name] for name in _CHOSEN if name in values and self.is_free(name)}
        chosen.pop("class_weight", None)
        chosen.pop("max_iter", None)  # a run that was given few epochs may go on for more
        options = self.options
        if options.tfidf is None and checkpoint.encoding:
            options = replace(options, tfidf=checkpoint.encoding.options.tfidf)
        algorithm = self.algorithm.replace(**chosen)
        return replace(
            self,
            algorithm=algorithm,
            options=options,
            named=self.named.union({*_CHOSEN} - {"max_iter"}),
        )

    def continuing(self, earlier: Saved) -> Self:
        """Return the recipe with which a trained model goes on.

        It refuses a model that cannot go on, and changes to what its training has fixed.
        """
        if earlier.encoding is None:
            raise InputError(
                "That model was saved from an estimator in Python, so it does not know its "
                "columns. Use partial_fit."
            )
        if self.algorithm.name != earlier.algorithm.name:
            raise InputError(
                f"{Option('algorithm')} is fixed by the model, which is the "
                f"{earlier.algorithm.name} perceptron.",
                "algorithm",
            )
        chosen = {name: getattr(earlier.algorithm, name) for name in filter(self.is_free, _CHOSEN)}
        algorithm = self.algorithm.replace(**chosen)
        algorithm.require("from_model")
        algorithm.check_change(earlier.algorithm)
        changes = changed_values(self.options)
        changes.pop("scale", None)
        for name, value in changes.items():
            if name not in _CHANGEABLE and value != getattr(earlier.encoding.options, name):
                raise InputError(
                    f"{Option(name)} is fixed by the model in {Option('from_model')}.", name
                )
        return replace(
            self,
            algorithm=algorithm,
            options=replace(earlier.encoding.options, **changes),
            named=self.named.union(_CHOSEN),
        )


def with_typed_labels(algorithm: Algorithm, encoding: Encoding, classes: np.ndarray) -> Algorithm:
    """Return the algorithm with its class weights keyed by class, not by a label's spelling."""
    if not isinstance(algorithm.class_weight, dict):
        return algorithm
    find = Lookup(encoding.labels)
    weights = {}
    for label, weight in algorithm.class_weight.items():
        if (place := find(str(label))) < 0:
            raise InputError(
                f"{Option('class_weight')}: {quoted(label)} is not among "
                f"{listed(encoding.labels)}.",
                "class_weight",
            )
        weights[classes.tolist()[place]] = weight
    return algorithm.replace(class_weight=weights)
