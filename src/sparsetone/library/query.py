"""What a user asks of the library. A query is a plain value, so it can be stored."""

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from sparsetone.errors import InputError, check_count, check_number, check_path, short_repr
from sparsetone.library.fields import Use, fields_for

Bounds = tuple[float | None, float | None]
"""The lowest and the highest value. None leaves an end open."""

SeedName = str | os.PathLike[str] | tuple[str, ...]
"""A path or some words; or several files, which count as one seed."""


class Range(NamedTuple):
    field: str
    low: float | None
    high: float | None

    @property
    def bounds(self) -> tuple[float, float]:
        low = -math.inf if self.low is None else self.low
        return low, math.inf if self.high is None else self.high


@dataclass(frozen=True)
class Filters:
    """Which tracks may be chosen."""

    genres: tuple[str, ...] = ()  # Any of these
    tags: tuple[str, ...] = ()  # All of these
    ranges: tuple[Range, ...] = ()

    @classmethod
    def of(cls, genre: Any, tag: Any, ranges: Mapping[str, Bounds | None]) -> "Filters":
        """Check filters as users give them. ``genre`` and ``tag`` are one name, several or None."""
        names, checked = [field.name for field in fields_for(Use.FILTER)], []
        for name, bounds in ranges.items():
            if name not in names:
                known = ", ".join(["genre", "tag", *names])
                raise InputError(f"there is no filter {name!r}; the filters are: {known}")
            if bounds is not None:
                checked.append(_check_range(name, bounds))
        return cls(tuple(map(str, as_list(genre))), tuple(map(str, as_list(tag))), tuple(checked))

    def __bool__(self) -> bool:
        return bool(self.genres or self.tags or self.ranges)


@dataclass(frozen=True)
class Limits:
    """How much a playlist may hold. None means no limit."""

    k: int | None = None
    minutes: float | None = None
    per_artist: int | None = None

    def __post_init__(self) -> None:
        if self.k is not None:
            check_count("k", self.k)
        if self.minutes is not None and not check_number("minutes", self.minutes):
            raise InputError("minutes must be more than 0")
        if self.per_artist is not None:
            check_count("per_artist", self.per_artist)

    def __bool__(self) -> bool:
        return (self.k, self.minutes, self.per_artist) != (None, None, None)


@dataclass(frozen=True)
class Query:
    """A request for tracks. See :meth:`Library.tracks` and :meth:`Library.similar`."""

    filters: Filters = Filters()
    limits: Limits = Limits()
    # For a list of tracks
    words: str = ""
    sort: str | None = None
    shuffle: bool = False
    random_state: int | None = None
    # For tracks that are similar to some seeds
    seeds: tuple[SeedName, ...] = ()
    to: str | os.PathLike[str] | None = None
    facet: str | None = None
    fold_duplicates: bool = True
    relative_to: str | os.PathLike[str] | None = None
    prefix: str | None = None

    def __post_init__(self) -> None:
        if self.shuffle and self.sort:
            raise InputError("tracks can be sorted or shuffled, but not both")
        for name in "words", "sort", "to", "relative_to", "prefix":
            if getattr(self, name) is not None and not isinstance(
                getattr(self, name), str | os.PathLike
            ):
                raise InputError(f"{name} must be text, not {short_repr(getattr(self, name))}")

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=os.fspath)

    @classmethod
    def from_json(cls, text: str) -> "Query":
        values = json.loads(text)
        filters = values.pop("filters")
        ranges = {name: (low, high) for name, low, high in filters["ranges"]}
        return cls(
            filters=Filters.of(filters["genres"], filters["tags"], ranges),
            limits=Limits(**values.pop("limits")),
            seeds=as_seeds(values.pop("seeds")),
            **values,
        )


def as_list(value: Any) -> list[Any]:
    """Turn one value, several values or None into a list."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(value)
    return [] if value is None else [value]


def as_seeds(seeds: Any) -> tuple[SeedName, ...]:
    """Turn one seed or several into the form that a query holds."""
    names = []
    for seed in as_list(seeds):
        for path in seed if isinstance(seed, list) else [seed]:
            check_path("a seed", path)
        names.append(tuple(map(os.fspath, seed)) if isinstance(seed, list) else seed)
    return tuple(names)


def _check_range(name: str, bounds: Bounds) -> Range:
    try:
        checked = Range(name, *(None if end is None else float(end) for end in bounds))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a pair (low, high) of numbers, not {bounds!r}") from None
    low, high = checked.bounds
    if not low <= high:
        raise InputError(f"{name} must run from low to high, not from {low} to {high}")
    return checked
