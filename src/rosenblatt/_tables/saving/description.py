"""A model file's description: the algorithm, its settings, the model and the encoding.

Every key is written out here, in `model_state` or in a `state` method, so renaming a field changes
no file.
"""

import numpy as np

from ..._base.errors import InputError, require_known
from ..._base.settings import describe_settings, restore_settings
from ..._base.state import Tree
from ..._core.algorithms import ALGORITHMS
from ..._runtime.stored import Stored, StoredModel
from ..._tagging.settings import SequenceAlgorithm
from ..._tagging.state import describe_tagger, restore_tagger
from ..features.encoding import Encoding
from .model_state import describe_model, restore_model
from .saved import Saved


def describe(saved: Saved) -> Tree:
    algorithm = saved.algorithm
    if hasattr(algorithm.random_state, "bytes"):  # a generator, which gave the model its seed
        algorithm = algorithm.replace(random_state=saved.model.weights.seed)
    if algorithm.form == "sequence":
        model = describe_tagger(saved.tagger, is_compact=bool(saved.max_size))
    else:
        model = describe_model(saved.model)
    return {
        "algorithm": algorithm.name,
        "settings": describe_settings(algorithm),
        "model": model,
        "encoding": saved.encoding and saved.encoding.state(),
        "feature_names": None if saved.feature_names is None else saved.feature_names.tolist(),
        "fingerprint": saved.fingerprint,
        "sketch": saved.sketch.state() if saved.sketch and not saved.max_size else None,
        "class_rows": None if saved.max_size else saved.class_rows,
        "provenance": saved.provenance.state(),
    }


def restore(stored: Stored) -> Saved:
    saved = _restored_model(stored)
    saved.provenance, saved.checksum = stored.provenance, stored.checksum
    return saved


def _restored_model(stored: Stored) -> Saved:
    kinds = ALGORITHMS | {SequenceAlgorithm.name: SequenceAlgorithm}
    require_known([stored.algorithm], kinds, "algorithm")
    algorithm = restore_settings(kinds[stored.algorithm], stored.settings).checked()
    model = stored.model
    if algorithm.form != (model.form if isinstance(model, StoredModel) else "sequence"):
        raise InputError("model.form is not that of its algorithm")
    if not isinstance(model, StoredModel):
        return Saved(algorithm, restore_tagger(model))
    saved = Saved(algorithm, restore_model(model, algorithm), fingerprint=stored.fingerprint)
    saved.sketch, saved.class_rows = stored.sketch, stored.class_rows
    if stored.feature_names is not None:
        saved.feature_names = np.array(stored.feature_names, object)
    if stored.encoding:
        saved.encoding = Encoding(**stored.encoding.__getstate__())
        effects = saved.model.effects
        if effects and len(effects.columns) != len(saved.encoding.features_by_column()):
            raise InputError("encoding is not of as many columns as have effects")
    return saved
