"""Bars and plots as plain data. Templates draw them in HTML and SVG, in the page's own colours."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.report.axes import Axis

GREY = "grey"
_ORANGE, _BLUE = (222, 106, 16), (40, 130, 200)  # Seen on light and dark


class Bar(NamedTuple):
    """Places are percentages of the width."""

    name: str
    text: str
    colour: int | str
    span: tuple[float, float]
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Bars:
    """``size`` is an item's share of the page: small, third, half or wide."""

    kind = "bars"

    title: str
    bars: list[Bar]
    size: str = "half"


class Series(NamedTuple):
    """A line, which a NaN breaks, or else dots with ``labels``. Colours go by number."""

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int | str = 0
    dashed: bool = False
    labels: Sequence[str] | None = None


@dataclass(frozen=True)
class Plot:
    """Some series or an image. A ``timed`` one follows its section's player."""

    kind = "plot"

    title: str
    x: Axis
    y: Axis
    series: Sequence[Series] = ()
    image: str = ""
    size: str = "half"
    square: bool = False
    timed: bool = False

    def points(self, series: Series) -> list[tuple[float, float]]:
        """In percentages from the top left."""
        across, down = self.x.percent(series.x), (100 - self.y.percent(series.y)).round(2)
        return list(zip(across.tolist(), down.tolist(), strict=True))

    def path(self, series: Series) -> str:
        """A line in SVG's notation."""
        steps, drawing = [], False
        for x, y in self.points(series):
            if np.isfinite(x + y):
                steps.append(f"L{x:g} {y:g}" if drawing else f"M{x:g} {y:g}h0")
            drawing = bool(np.isfinite(x + y))
        return "".join(steps)


def bars(
    title: str,
    names: Sequence[str],
    values: Sequence[float],
    style: str,
    *,
    top: float = 0.0,
    colours: Sequence[int | str] | None = None,
    intervals: Sequence[tuple[float, float]] | None = None,
) -> Bars:
    """Horizontal bars from zero, the first on top, with values in a format ``style``."""
    axis = Axis.over("", [0, top, *values, *np.ravel(intervals or [])])

    def span(ends: Sequence[float]) -> tuple[float, float]:
        low, high = sorted(axis.percent(ends).tolist())
        return low, round(high - low, 2)

    drawn = [
        Bar(
            name,
            format(value, style),
            colours[place] if colours else 0,
            span([0, value]),
            span(intervals[place]) if intervals else None,
        )
        for place, (name, value) in enumerate(zip(names, values, strict=True))
    ]
    return Bars(title, drawn)


def heatmap(rows: ArrayLike) -> str:
    """A picture's address, with the first row at the bottom and zero transparent.

    Amounts are blue. If some are negative, those are blue and the positive ones orange.
    """
    from PIL import Image

    values = np.asarray(rows, float)[::-1]
    top = float(np.percentile(np.abs(values), 99.7)) or float(np.abs(values).max()) or 1.0
    steps = np.arange(-31, 32)
    colours = np.where(steps[:, None] < 0, _BLUE, _ORANGE if (values < 0).any() else _BLUE)
    image = Image.fromarray((31 + 31 * (values / top).clip(-1, 1)).round().astype(np.uint8))
    image.putpalette(np.c_[colours, abs(steps) * 255 // 31].astype(np.uint8).tobytes(), "RGBA")
    image.save(file := io.BytesIO(), "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
