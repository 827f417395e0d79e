"""The attributes that the plugin gives to items, and how it keeps the user's corrections."""

import json
import math
from typing import Any

from beets.dbcore import types

from sparsetone.library.fields import Field, Use, fields_for
from sparsetone.library.records import NOT_MUSIC_LABEL, LibraryTrack, predicted_tags

_NUMBER_TYPES = {float: types.NULL_FLOAT, int: types.NullInteger()}  # None is in no range.
_RECORD = "sparsetone_record"
"""An attribute with JSON: the item's path, and the values that the plugin found there."""


def number_types() -> dict[str, Any]:
    """The type in beets of each attribute that is a number."""
    return {
        _beets_name(field): _NUMBER_TYPES[field.type]
        for field in fields_for(Use.BEETS)
        if field.type in _NUMBER_TYPES
    }


def was_analysed(item: Any) -> bool:
    return bool(record_of(item)) or item.get("predicted_genre") is not None


def record_of(item: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(item.get(_RECORD) or "{}"))
    except (TypeError, ValueError):  # The user has edited it.
        return {}


def store_attributes(item: Any, path: str, new: dict[str, Any], old: dict[str, Any]) -> None:
    """Store new values, except where the user has replaced the old value by a correction."""
    record: dict[str, Any] = {"path": path}
    for name, value in new.items():
        current, last_written = item.get(name), old.get(name, value)
        if current is None or _is_same(current, last_written):
            item[name] = record[name] = value
        else:
            record[name] = old.get(name)
    item[_RECORD] = json.dumps(record)
    item.store()


def _is_same(first: object, second: object) -> bool:
    if isinstance(first, float) and isinstance(second, float):
        return math.isclose(first, second, abs_tol=1e-9)  # beets stores numbers as text.
    return first == second


def attributes_of(track: LibraryTrack) -> dict[str, Any]:
    """The attributes that the plugin gives to a track's item."""
    attributes = {}
    for field in fields_for(Use.BEETS):
        is_meaningful = track.music or not field.needs_music
        attributes[_beets_name(field)] = getattr(track, field.name) if is_meaningful else None
    if not track.music:
        return attributes | {"predicted_genre": NOT_MUSIC_LABEL, "predicted_tags": None}
    tags = predicted_tags(track.tags)
    genre = track.confident_genre or ""
    return attributes | {"predicted_genre": genre, "predicted_tags": "; ".join(tags)}


def _beets_name(field: Field) -> str:
    return field.beets_name or field.name
