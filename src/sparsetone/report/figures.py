"""Bar charts and plots as plain data. The templates draw them in HTML and SVG."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.report.axes import Axis

GREY = "grey"
# The colours of heat maps, which are visible on both light and dark pages
_ORANGE = (222, 106, 16)
_BLUE = (40, 130, 200)
_OPACITY_LEVELS = 31  # For each sign. Few levels keep the image files small.
_FULL_COLOUR_PERCENTILE = 99.7  # Larger values are clipped, so that outliers do not hide the rest.


class Bar(NamedTuple):
    """One bar. ``span`` and ``interval`` are (left, width), in percent of the chart's width."""

    name: str
    text: str
    colour: int | str
    span: tuple[float, float]
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class Bars:
    """A bar chart. ``size`` is its width on the page: small, third, half or wide."""

    kind = "bars"

    title: str
    bars: list[Bar]
    size: str = "half"


class Series(NamedTuple):
    """One line in a plot, or a set of dots if there are ``labels``. A NaN breaks the line.

    ``colour`` is ``GREY``, or the number of a colour in ``theme.css``.
    """

    name: str
    x: ArrayLike
    y: ArrayLike
    colour: int | str = 0
    dashed: bool = False
    labels: Sequence[str] | None = None


@dataclass(frozen=True)
class Plot:
    """A plot of some series, or of an image.

    A ``timed`` plot has time on its x axis. It shows the position of the last :class:`Player`
    before it on the page, and a click on it plays the track from that time.
    """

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
        """Return the points of a series, in percent of the plot's size from its top left corner."""
        from_left = self.x.percent(series.x)
        from_top = (100 - self.y.percent(series.y)).round(2)
        return list(zip(from_left.tolist(), from_top.tolist(), strict=True))

    def path(self, series: Series) -> str:
        """Return a series as the commands of an SVG path."""
        commands = []
        in_line = False
        for x, y in self.points(series):
            if not np.isfinite(x + y):
                in_line = False
            elif in_line:
                commands.append(f"L{x:g} {y:g}")
            else:
                commands.append(f"M{x:g} {y:g}h0")  # With h0, a single point is rows as a dot.
                in_line = True
        return "".join(commands)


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
    """Return a chart of horizontal bars that start at zero, with the first bar on top.

    ``style`` is the format specification for the values. The axis extends at least to ``top``.
    """
    axis = Axis.over("", [0, top, *values, *np.ravel(intervals or [])])

    def left_and_width(ends: Sequence[float]) -> tuple[float, float]:
        left, right = sorted(axis.percent(ends).tolist())
        return left, round(right - left, 2)

    rows = [
        Bar(
            name,
            format(value, style),
            colours[index] if colours else 0,
            left_and_width([0, value]),
            left_and_width(intervals[index]) if intervals else None,
        )
        for index, (name, value) in enumerate(zip(names, values, strict=True))
    ]
    return Bars(title, rows)


def heatmap(rows: ArrayLike) -> str:
    """Draw a matrix as a PNG image, with the first row at the bottom, and return its data URL.

    Zero is transparent. If there are negative values, they are blue and positive values are
    orange. Otherwise all the values are blue.
    """
    from PIL import Image

    values = np.asarray(rows, float)[::-1]
    magnitudes = np.abs(values)
    # In a very sparse matrix the percentile is zero, and the maximum may be zero too.
    limit = float(np.percentile(magnitudes, _FULL_COLOUR_PERCENTILE) or magnitudes.max() or 1)
    palette_indices = _OPACITY_LEVELS + _OPACITY_LEVELS * (values / limit).clip(-1, 1)
    image = Image.fromarray(palette_indices.round().astype(np.uint8))

    levels = np.arange(-_OPACITY_LEVELS, _OPACITY_LEVELS + 1)
    positive_colour = _ORANGE if (values < 0).any() else _BLUE
    colours = np.where(levels[:, None] < 0, _BLUE, positive_colour)
    opacities = np.abs(levels) * 255 // _OPACITY_LEVELS
    image.putpalette(np.column_stack([colours, opacities]).astype(np.uint8).tobytes(), "RGBA")

    file = io.BytesIO()
    image.save(file, "png")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
