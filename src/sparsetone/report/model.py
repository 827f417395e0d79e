"""What ``inspect`` shows: a model's facts, and the page of what it has learned."""

from pathlib import Path

import numpy as np

from sparsetone.datasets.tags import by_facet
from sparsetone.models.base import Model
from sparsetone.models.similarity import DistanceModel
from sparsetone.report.atoms import COLOURS, draw_atom, draw_choices
from sparsetone.report.axes import Axis
from sparsetone.report.figures import GREY, Plot, Series, heatmap
from sparsetone.report.page import Section, Table, write_page
from sparsetone.sparse.dictionary import Atoms
from sparsetone.sparse.profiles import Profiles
from sparsetone.text import as_pairs

_SHOWN = 4
_MOST_UNFOLDED, _MOST_NAMED = 4, 40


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
        "credit": model.info.get("credit", ""),
        "dictionaries": ", ".join(f"{own.name} ({len(own.values)} atoms)" for own in model.atoms()),
        **model.facts(),
        "terms": model.info.get("terms", ""),
        "key": model.key,
        "format version": str(model.origin.format_version) if model.origin else "",
    }
    return [[name, value] for name, value in facts.items() if value]


def write_model_report(model: Model, name: str, path: Path) -> None:
    shown, outputs = model.atoms(), model.top_atoms()
    sections = [Section("Summary", items=[Table("", [["", ""], *model_facts(model)])])]
    if isinstance(model, DistanceModel) and model.tag_names:
        rows = [[facet, ", ".join(tags)] for facet, tags in by_facet(model.tag_names).items()]
        sections.append(Section("Tags", items=[Table("", [["facet", "tags"], *rows])]))
    if outputs:
        text = (
            "For each output, the atoms whose usual changes raise its score most, with that rise "
            f"as their weight. A model's kernel, if it has one, is not counted. {COLOURS}"
        )
        sections.append(Section("The atoms that count most", [text]))
    for output, choices in outputs.items():
        pictures = draw_choices(shown, choices[: _SHOWN * (1 + (len(outputs) <= _MOST_NAMED))])
        sections.append(Section(output, items=pictures, folded=len(outputs) > _MOST_UNFOLDED))
    if profiles := model.class_profiles():
        sections.append(_profiles(profiles))
    for atoms in shown:
        count = len(atoms.values)
        some = np.unique(
            np.linspace(0, count - 1, _SHOWN * (1 if len(shown) > 2 else 3)).astype(int)
        )
        pictures = [draw_atom(atoms, f"{atoms.name} {atom}", atom) for atom in some]
        text = f"{atoms.about} These are {len(some)} of {count}."
        sections.append(Section(f"Dictionary: {atoms.name}", [text], pictures))
    if shown:
        sections.append(Section("Learning", items=[_learning_curve(shown)]))
    write_page(path, f"Inside {Path(name).name}", sections)


def _profiles(profiles: Profiles) -> Section:
    classes, owners = profiles.classes.tolist(), profiles.atom_classes
    shares = profiles.activations / np.maximum(profiles.activations.sum(axis=0), 1e-12)
    homes = shares.argmax(axis=0) if owners is None else np.searchsorted(profiles.classes, owners)
    order = np.lexsort([-profiles.own_shares, homes])
    own, ends = "strongest" if owners is None else "own", [0, len(order) - 1]
    x = Axis.over(f"atoms, grouped by their {own} class", ends)
    series = [
        Series(f"{own} class", np.arange(len(order)), profiles.own_shares[order]),
        Series("no preference", ends, [1 / len(classes)] * 2, GREY, dashed=True),
    ]
    y, image = Axis.of_cells("", classes[::-1], _MOST_NAMED), heatmap(shares[::-1, order])
    heights = Axis.over("share", [0, profiles.own_shares.max()])
    items = [
        Plot("Each class's share of each atom's activation", x, y, image=image, size="wide"),
        Plot(f"Each atom's share in its {own} class", x, heights, series, size="wide"),
    ]
    return Section("Which class uses which atom", ["Measured on the training tracks."], items)


def _learning_curve(shown: list[Atoms]) -> Plot:
    series = [
        Series(own.name, np.arange(len(own.history)) + 1, own.history, place, bool(place % 2))
        for place, own in enumerate(shown)
    ]
    across, up = shown[0].history_axes
    x = Axis.over(across, [1, max(len(own.history) for own in shown)])
    y = Axis.over(up, np.concatenate([own.history for own in shown]))
    return Plot("Learning curve", x, y, series, size="wide")
