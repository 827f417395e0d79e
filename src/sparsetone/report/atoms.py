"""Atoms as pictures on their own axes."""

from typing import Any

import numpy as np

from sparsetone.arrays import Array
from sparsetone.report.figures import COLOURS, axis, bars, heatmap, line, plot
from sparsetone.report.page import Figure
from sparsetone.sparse.dictionary import Atoms


def draw_atom(atoms: Atoms, title: str, atom: int, sign: int = 1, position: int = 0) -> Figure:
    """A heat map, a curve or bars, as the atom's axes ask."""
    values = sign * atoms.values[atom].astype(np.float32)
    if values.ndim == 2:
        (y, up), (x, across) = (_place(*pair, position) for pair in atoms.axes.items())
        return plot(title, [heatmap(values, None, x=x, y=y, signed=True)], across, up, "small")
    [(label, places)] = atoms.axes.items()
    if places.dtype.kind == "U":
        return bars(title, places.tolist(), values, label)
    return plot(title, [line("", places, values, COLOURS[0])], axis(label), axis("weight"), "small")


def _place(label: str, places: Array, position: int) -> tuple[Array | None, dict[str, Any]]:
    """Evenly spaced numbers are coordinates; names and mel bands become the text of a few ticks."""
    if places.ndim == 1 and places.dtype.kind != "U":
        return places, axis(label)
    names = places if places.ndim == 1 else [f"{float(f'{x:.2g}'):g}" for x in places[position]]
    ticks = list(range(0, len(names), max(len(names) // 4, 1)))
    return None, axis(label, tickvals=ticks, ticktext=[str(names[tick]) for tick in ticks])
