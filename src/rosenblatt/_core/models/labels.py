"""From labels to class indices."""

import numpy as np

from ..._base.errors import InputError


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's index among them."""
    # Sorting all of y would cost as much as an epoch, so integers in a small range are counted.
    if y.dtype.kind == "i" and len(y):
        lowest = y.min()
        if int(y.max()) - int(lowest) < 2**7:
            offsets = np.subtract(y, lowest, dtype=np.int32, casting="unsafe")
            is_present = np.ones(2, bool) if offsets.max() == 1 else np.bincount(offsets) > 0
            classes = (np.flatnonzero(is_present) + lowest).astype(y.dtype)
            if is_present.all():
                return classes, offsets
            place_by_offset = is_present.cumsum(dtype=np.int32) - 1
            return classes, place_by_offset[offsets]
    if y.dtype.kind == "O":
        labels = y.tolist()
        try:
            classes = np.array(sorted(set(labels)), object)
        except TypeError:
            raise InputError("y mixes types, or has missing labels: it cannot be sorted.") from None
        places = {label: place for place, label in enumerate(classes)}
        targets = np.fromiter(map(places.__getitem__, labels), np.int32, len(labels))
    else:
        classes = np.unique(y)
        targets = np.searchsorted(classes, y).astype(np.int32)
    if any(label != label or label in (np.inf, -np.inf, None) for label in classes.tolist()):
        raise InputError("Input y contains NaN or infinity.")
    return classes, targets


def places_among(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The index of each of these labels among the sorted classes."""
    # Signed and unsigned integers would be compared as floats, so they are given one type.
    if classes.dtype.kind in "iu" or not len(labels):
        labels = labels.astype(classes.dtype)
    return np.searchsorted(classes, labels).astype(np.int32)


def joined_classes(known: np.ndarray, new: np.ndarray) -> np.ndarray:
    """The sorted union of two sorted arrays of classes, which must be of one type."""
    if not (len(known) and len(new)):  # rows may have no label
        return known if len(known) else new
    if (known.dtype.kind in "OUS") != (new.dtype.kind in "OUS"):
        raise InputError(
            f"The labels {new[:3].tolist()} are not of the same type as the model's classes, "
            f"{known[:3].tolist()}."
        )
    if {known.dtype.kind, new.dtype.kind} == {"i", "u"}:  # NumPy would join them as floats
        labels = sorted({*known.tolist(), *new.tolist()})
        if labels[0] < 0 and labels[-1] >= 2**63:
            raise InputError(f"No integer type holds both labels {labels[0]} and {labels[-1]}.")
        dtype = np.uint64 if labels[-1] >= 2**63 else np.int64
        return known if len(labels) == len(known) else np.array(labels, dtype)
    return known if np.isin(new, known).all() else np.union1d(known, new)
