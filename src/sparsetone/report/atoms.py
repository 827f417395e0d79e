"""Atoms as pictures on their own axes."""

import numpy as np

from sparsetone.report.axes import Axis
from sparsetone.report.figures import Bars, Plot, Series, bars, heatmap
from sparsetone.sparse.dictionary import AtomChoice, Atoms

COLOURS = "In a picture of an atom, orange is more and blue less."


def draw_atom(atoms: Atoms, title: str, atom: int, sign: int = 1, position: int = 0) -> Bars | Plot:
    """A heat map, a curve or bars, as the atom's axes ask."""
    values = sign * atoms.values[atom].astype(np.float32)
    if values.ndim == 2:
        y, x = (
            Axis.of_cells(label, places if places.ndim == 1 else places[position], 3)
            for label, places in atoms.axes.items()
        )
        return Plot(title, x, y, image=heatmap(values), size="small")
    [(label, places)] = atoms.axes.items()
    if places.dtype.kind == "U":
        return bars(title, places.tolist(), values.tolist(), "+.2f")
    x, y = Axis.over(label, places, 3), Axis.over("size", values, 3)
    return Plot(title, x, y, [Series("", places, values)], size="small")


def draw_choices(shown: list[Atoms], choices: list[AtomChoice]) -> list[Bars | Plot]:
    """Each with its weight."""
    return [
        draw_atom(
            shown[own.dictionary],
            f"{shown[own.dictionary].name} {own.atom}{', negated' * (own.sign < 0)}: "
            f"weight {own.weight:.2g}",
            own.atom,
            own.sign,
            own.position,
        )
        for own in choices
    ]
