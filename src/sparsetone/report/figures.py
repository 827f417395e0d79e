"""Building blocks for figures, so that all have labelled axes and colour-blind-safe colours."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsetone.report.page import Figure
from sparsetone.text import printable

COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
"""Okabe and Ito's palette, without the yellow that is lost on white."""
GREY = "#8a8a8a"
SIGNED = [[0, "#0072B2"], [0.5, "#f7f7f7"], [1, "#D55E00"]]
AMOUNTS = [[0, "#ffffff"], [0.35, "#9ecae1"], [1, "#08306b"]]

Trace = dict[str, Any]


def label(text: object, most: int = 200) -> str:
    """Users' text for Plotly, which would read some tags in it as markup."""
    plain = printable(str(text))
    return html.escape(plain if len(plain) <= most else plain[: most - 1] + "…", quote=False)


def numbers(values: ArrayLike, digits: int = 4) -> Any:
    """Nested lists, rounded to some digits of the largest value to keep the page small."""
    array = np.asarray(values, float)
    largest = np.abs(array[np.isfinite(array)]).max(initial=1e-12)
    rounded = array.round(digits - 1 - int(np.floor(np.log10(largest))))
    return np.where(np.isfinite(array), rounded, None).tolist()  # type: ignore[call-overload]


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {
        "title": {"text": title, "standoff": 6},
        "automargin": True,
        "zeroline": False,
        "ticks": "outside",
        "ticklen": 4,
        **options,
    }


def named_axis(title: str, names: Iterable[object], **options: Any) -> dict[str, Any]:
    """An axis whose positions 0, 1, 2 and so on carry names."""
    texts = [label(name, 28) for name in names]
    return axis(title, tickvals=list(range(len(texts))), ticktext=texts, **options)


def line(name: str, x: ArrayLike, y: ArrayLike, colour: str, dash: str = "solid") -> Trace:
    style = {"color": colour, "dash": dash, "width": 2}
    return {
        "type": "scatter",
        "mode": "lines",
        "name": label(name),
        "x": numbers(x, 6),
        "y": numbers(y),
        "line": style,
    }


def heatmap(
    z: ArrayLike,
    unit: str | None,
    *,
    x: ArrayLike | None = None,
    y: ArrayLike | None = None,
    signed: bool = False,
) -> Trace:
    """``z[row, column]`` stands at ``y[row]``, ``x[column]``. No unit means no colour bar."""
    values = np.asarray(z, float)
    top = float(np.percentile(np.abs(values), 99.7)) or float(np.abs(values).max()) or 1.0
    trace = {
        "type": "heatmap",
        "z": numbers(values, 3),
        "zmin": -top * signed,
        "zmax": top,
        "showscale": unit is not None,
    }
    trace |= {"colorscale": SIGNED if signed else AMOUNTS, "name": ""}
    trace |= {"colorbar": {"title": {"text": unit, "side": "right"}, "thickness": 12}}
    return trace | {name: numbers(at, 6) for name, at in [("x", x), ("y", y)] if at is not None}


def bars(
    title: str,
    names: Sequence[object],
    values: ArrayLike,
    unit: str,
    *,
    colours: Sequence[str] | None = None,
    intervals: ArrayLike | None = None,
) -> Figure:
    """Horizontal bars, the first on top. ``intervals`` has a low and a high for each."""
    trace: Trace = {
        "type": "bar",
        "orientation": "h",
        "x": numbers(values),
        "name": "",
        "hoverinfo": "x",
    }
    trace |= {"y": list(range(len(names))), "marker": {"color": colours or COLOURS[0]}}
    if intervals is not None:
        below, above = np.abs(np.asarray(intervals, float).T - np.asarray(values, float))
        trace["error_x"] = {"array": numbers(above), "arrayminus": numbers(below), "color": "#222"}
    layout = {"xaxis": axis(unit), "yaxis": named_axis("", names, autorange="reversed")}
    return Figure(title, [trace], layout | {"height": 80 + 28 * len(names)})


def plot(
    title: str,
    traces: list[Trace],
    x: dict[str, Any],
    y: dict[str, Any],
    size: str = "half",
    **layout: Any,
) -> Figure:
    return Figure(title, traces, {"xaxis": x, "yaxis": y, **layout}, size)
