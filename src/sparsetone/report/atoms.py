"""Drawing the atoms of a dictionary."""

import numpy as np

from sparsetone.report.axes import Axis
from sparsetone.report.figures import Bars, Plot, Series, bars, heatmap
from sparsetone.sparse.dictionary import AtomChoice, Atoms

COLOURS = "In a picture of an atom, orange is positive and blue is negative."
_MAX_TICKS = 3


def draw_atom(atoms: Atoms, title: str, atom: int, sign: int = 1, position: int = 0) -> Bars | Plot:
    """Draw one atom: as a heat map if it has two axes, and otherwise as bars or a curve.

    Some atoms are used at several positions in frequency. ``position`` chooses the axis labels.
    """
    values = sign * atoms.values[atom].astype(np.float32)
    if values.ndim == 2:
        axes = []
        for label, coordinates in atoms.axes.items():
            if coordinates.ndim > 1:
                coordinates = coordinates[position]
            axes.append(Axis.of_cells(label, coordinates, _MAX_TICKS))
        y_axis, x_axis = axes
        return Plot(title, x_axis, y_axis, image=heatmap(values), size="small")
    [(label, coordinates)] = atoms.axes.items()
    if coordinates.dtype.kind == "U":  # The values have names, not numeric coordinates.
        return bars(title, coordinates.tolist(), values.tolist(), "+.2f")
    x_axis = Axis.over(label, coordinates, _MAX_TICKS)
    y_axis = Axis.over("size", values, _MAX_TICKS)
    return Plot(title, x_axis, y_axis, [Series("", coordinates, values)], size="small")


def draw_choices(dictionaries: list[Atoms], choices: list[AtomChoice]) -> list[Bars | Plot]:
    """Draw each chosen atom, with its weight in the title."""
    figures = []
    for choice in choices:
        atoms = dictionaries[choice.dictionary]
        title = f"{atoms.name} {choice.atom}"
        if choice.sign < 0:
            title += ", negated"
        title += f": weight {choice.weight:.2g}"
        figures.append(draw_atom(atoms, title, choice.atom, choice.sign, choice.position))
    return figures
