"""The axes of plots: a range, and ticks at round numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array
from sparsetone.text import clock

_TIME_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400)


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def percent(self, values: ArrayLike) -> Array:
        """How far along it some values lie."""
        return (100 * (np.asarray(values, float) - self.low) / (self.high - self.low)).round(2)  # type: ignore[no-any-return]

    @classmethod
    def over(cls, title: str, values: ArrayLike, most_ticks: int = 6) -> Self:
        """From the least to the greatest of some numbers."""
        finite = np.asarray(values, float)[np.isfinite(np.asarray(values, float))]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        high = high if high > low else low + 1
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / most_ticks))
        step = float(steps[(high - low) / steps <= most_ticks][0])
        return cls(title, low, high, _ticks(low, high, step, lambda at: f"{round(at, 9) + 0:g}"))

    @classmethod
    def of_time(cls, start: float, stop: float) -> Self:
        step = next((own for own in _TIME_STEPS if stop - start <= 7 * own), _TIME_STEPS[-1])
        return cls("time", start, stop, _ticks(start, stop, step, clock))

    @classmethod
    def of_cells(cls, title: str, names: Sequence[object] | Array, most_ticks: int = 4) -> Self:
        """For an image's rows or columns, of which a few show their name or their number."""
        places = np.unique(np.linspace(0, len(names) - 1, most_ticks).round().astype(int))
        return cls(title, -0.5, len(names) - 0.5, [(at, _brief(names[at])) for at in places])


def _ticks(
    low: float, high: float, step: float, spell: Callable[[float], str]
) -> list[tuple[float, str]]:
    places = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step
    return [(place, spell(place)) for place in places.tolist()]


def _brief(name: object) -> str:
    return f"{float(f'{name:.2g}'):g}" if isinstance(name, float | np.floating) else str(name)
