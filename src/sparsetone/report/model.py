"""What ``inspect`` shows: a model's facts, and the page of what it has learned."""

from pathlib import Path

import numpy as np

from sparsetone.models.base import Model
from sparsetone.report.atoms import draw_atom
from sparsetone.report.figures import COLOURS, axis, heatmap, line, named_axis, plot
from sparsetone.report.page import Figure, Section, Table, write_page
from sparsetone.sparse.dictionary import Atoms
from sparsetone.sparse.profiles import Profiles
from sparsetone.text import as_pairs

_SHOWN = 4
_MAX_OUTPUTS = 16


def model_facts(model: Model) -> list[list[str]]:
    """Pairs of a name and a value."""

    data = model.info["data"]
    facts = {
        "task": model.task,
        "method": model.method + ", with reused dictionaries" * model.info["reused_dictionaries"],
        "reused from": model.info.get("reused_model", ""),
        "settings": as_pairs(model.info["settings"]),
        "chosen in training": as_pairs(model.info.get("chosen", {})),
        "trained on": f"{data['tracks']:,} tracks"
        + f" by {data['artists']:,} artists" * bool(data["artists"]),
        "sources": ", ".join(data["sources"]),
        "dictionaries": ", ".join(f"{own.name} ({len(own.values)} atoms)" for own in model.atoms()),
        **model.facts(),
        "terms": model.info.get("terms", ""),
        "key": model.key,
        "format version": str(model.origin.format_version) if model.origin else "",
    }
    return [[name, value] for name, value in facts.items() if value]


def write_model_report(model: Model, name: str, path: Path) -> None:
    shown = model.atoms()
    sections = [Section("Summary", items=[Table("", [["", ""], *model_facts(model)])])]
    for atoms in shown:
        count = len(atoms.values)
        some = np.unique(
            np.linspace(0, count - 1, _SHOWN * (1 if len(shown) > 2 else 3)).astype(int)
        )
        colours = " Orange is more, and blue less." * (len(atoms.axes) == 2)
        text = [f"{atoms.about}{colours} These are {len(some)} of {count}."]
        sections.append(
            Section(f"Atoms: {atoms.name}", text, [draw_atom(atoms, f"atom {i}", i) for i in some])
        )
    if profiles := model.class_profiles():
        sections.append(_profiles(profiles))
    for output, choices in list(model.top_atoms().items())[:_MAX_OUTPUTS]:
        pictures: list[Figure | Table] = [
            draw_atom(
                shown[n],
                f"{shown[n].name}, atom {atom}{', negated' * (sign < 0)}",
                atom,
                sign,
                position,
            )
            for n, atom, sign, position in choices[:_SHOWN]
        ]
        sections.append(Section(f"Atoms that count most for {output}", items=pictures))
    if shown:
        sections.append(Section("Learning", items=[_learning_curve(shown)]))
    write_page(path, f"Inside {Path(name).name}", sections)


def _profiles(profiles: Profiles) -> Section:
    classes, owners = profiles.classes.tolist(), profiles.atom_classes
    shares = profiles.activations / np.maximum(profiles.activations.sum(axis=0), 1e-12)
    homes = shares.argmax(axis=0) if owners is None else np.searchsorted(profiles.classes, owners)
    order = np.lexsort([-profiles.own_shares, homes])
    own = "strongest" if owners is None else "own"
    x, ends = axis(f"atoms, grouped by their {own} class"), [0, len(order) - 1]
    traces = [
        line(f"{own} class", np.arange(len(order)), profiles.own_shares[order], COLOURS[0]),
        line("no preference", ends, [1 / len(classes)] * 2, COLOURS[1], "dash"),
    ]
    y = named_axis("class", classes, autorange="reversed")
    items: list[Figure | Table] = [
        plot(
            "Each class's activation profile",
            [heatmap(shares[:, order], "share of the atom's activation")],
            x,
            y,
            "wide",
            height=max(300, 110 + 20 * len(classes)),
        ),
        plot(
            f"Each atom's share in its {own} class",
            traces,
            x,
            axis("share of activation", rangemode="tozero"),
            "wide",
        ),
    ]
    return Section("Which class uses which atom", ["Measured on the training tracks."], items)


def _learning_curve(shown: list[Atoms]) -> Figure:
    traces = [
        line(
            own.name,
            np.arange(len(own.history)) + 1,
            own.history,
            COLOURS[i % len(COLOURS)],
            ["solid", "dash"][i % 2],
        )
        for i, own in enumerate(shown)
    ]
    x, y = shown[0].history_axes
    return plot("Learning curve", traces, axis(x), axis(y), "wide")
