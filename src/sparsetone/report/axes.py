"""The axes of plots, with ticks at round numbers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.arrays import Array
from sparsetone.text import clock

_TIME_STEPS_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400)
_MAX_TIME_STEPS = 7


@dataclass(frozen=True)
class Axis:
    """An axis from ``low`` to ``high``. Each tick is a value and its label."""

    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]

    def percent(self, values: ArrayLike) -> Array:
        """Return the positions of values along the axis, as percentages of its length."""
        percentages: Array = 100 * (np.asarray(values, float) - self.low) / (self.high - self.low)
        return percentages.round(2)

    @classmethod
    def over(cls, title: str, values: ArrayLike, most_ticks: int = 6) -> Self:
        """Return an axis from the smallest to the largest of the finite values."""
        numbers = np.asarray(values, float)
        finite = numbers[np.isfinite(numbers)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        if high == low:
            high = low + 1
        # Take the smallest round step that does not give too many ticks.
        steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / most_ticks))
        step = float(steps[(high - low) / steps <= most_ticks][0])
        return cls(title, low, high, _ticks(low, high, step, _number_label))

    @classmethod
    def of_time(cls, start: float, stop: float) -> Self:
        """Return a time axis between two times in seconds, with labels such as ``1:30``."""
        for step in _TIME_STEPS_SECONDS:
            if stop - start <= _MAX_TIME_STEPS * step:
                break
        return cls("time", start, stop, _ticks(start, stop, step, clock))

    @classmethod
    def of_cells(cls, title: str, names: Sequence[object] | Array, most_ticks: int = 4) -> Self:
        """Return an axis for the rows or columns of an image. A few of them show their names."""
        indices = np.unique(np.linspace(0, len(names) - 1, most_ticks).round().astype(int))
        ticks = [(index, _cell_label(names[index])) for index in indices]
        return cls(title, -0.5, len(names) - 0.5, ticks)


def _ticks(
    low: float, high: float, step: float, label: Callable[[float], str]
) -> list[tuple[float, str]]:
    """Return a labelled tick at each multiple of ``step`` from ``low`` to ``high``."""
    values = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step
    return [(value, label(value)) for value in values.tolist()]


def _number_label(value: float) -> str:
    return f"{round(value, 9) + 0:g}"  # Adding zero turns -0 into 0.


def _cell_label(name: object) -> str:
    """Return a name as text. A float is rounded to two significant digits."""
    if isinstance(name, float | np.floating):
        rounded = float(f"{name:.2g}")
        return f"{rounded:g}"  # Formatting a second time gives 1200 in place of 1.2e+03.
    return str(name)
