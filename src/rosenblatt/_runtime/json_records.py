"""Decoding JSON so that a record's cells keep the spellings that a table's would have."""

import json
from collections import Counter
from typing import Any

from .._base.errors import InputError
from .._base.text import quoted
from .records import JsonNumber


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A JSON object as a dict. One that repeats a key is refused."""
    record = dict(pairs)
    if len(record) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"it has the key {quoted(repeated)} twice")
    return record


decode_json = json.JSONDecoder(
    parse_float=JsonNumber,
    parse_int=JsonNumber,
    parse_constant=JsonNumber,
    object_pairs_hook=_object,
).decode


def has_half_a_character(text: str, decoded: Any) -> bool:
    """Whether the JSON text escapes half of a surrogate pair, which UTF-8 cannot hold."""
    if "\\ud" in text or "\\uD" in text:
        try:
            json.dumps(decoded, ensure_ascii=False).encode()
        except UnicodeError:
            return True
    return False
