"""The output of ``inspect``: the facts about a model, and a page that shows what it has learned."""

from pathlib import Path

import numpy as np

from sparsetone.datasets.tags import by_facet
from sparsetone.models.base import Model
from sparsetone.models.similarity import DistanceModel
from sparsetone.report.atoms import COLOURS, draw_atom, draw_choices
from sparsetone.report.axes import Axis
from sparsetone.report.figures import GREY, Plot, Series, heatmap
from sparsetone.report.page import NO_HEADER, Section, Table, write_page
from sparsetone.sparse.dictionary import Atoms
from sparsetone.sparse.profiles import Profiles
from sparsetone.text import as_pairs

_ATOMS_PER_ROW = 4
_MAX_UNFOLDED_OUTPUTS = 4  # With more outputs, the section of each one opens with a click.
_MANY_OUTPUTS = 40  # With more outputs, each one gets one row of atoms instead of two.
_MAX_CLASS_LABELS = 40


def model_facts(model: Model) -> list[list[str]]:
    """Return the facts about a model as ``[name, value]`` pairs. Empty values are left out."""
    method = model.method
    if model.info["reused_dictionaries"]:
        method += ", with reused dictionaries"
    data = model.info["data"]
    trained_on = f"{data['tracks']:,} tracks"
    if data["artists"]:
        trained_on += f" by {data['artists']:,} artists"
    dictionaries = [f"{atoms.name} ({len(atoms.values)} atoms)" for atoms in model.atoms()]
    facts = {
        "task": model.task,
        "method": method,
        "reused from": model.info.get("reused_model", ""),
        "settings": as_pairs(model.info["settings"]),
        "chosen in training": as_pairs(model.info.get("chosen", {})),
        "trained on": trained_on,
        "sources": ", ".join(data["sources"]),
        "credit": model.info.get("credit", ""),
        "dictionaries": ", ".join(dictionaries),
        **model.facts(),
        "terms": model.info.get("terms", ""),
        "key": model.key,
        "format version": str(model.origin.format_version) if model.origin else "",
    }
    return [[name, value] for name, value in facts.items() if value]


def write_model_report(model: Model, name: str, path: Path) -> None:
    """Write the page of ``inspect --report``. ``name`` is the model's path or starter name."""
    dictionaries = model.atoms()
    sections = [Section("Summary", items=[Table("", [NO_HEADER, *model_facts(model)])])]
    if isinstance(model, DistanceModel) and model.tag_names:
        rows = [[facet, ", ".join(tags)] for facet, tags in by_facet(model.tag_names).items()]
        sections.append(Section("Tags", items=[Table("", [["facet", "tags"], *rows])]))
    sections += _top_atom_sections(model, dictionaries)
    if profiles := model.class_profiles():
        sections.append(_profiles_section(profiles))
    rows_per_dictionary = 1 if len(dictionaries) > 2 else 3
    for atoms in dictionaries:
        sections.append(_dictionary_section(atoms, rows_per_dictionary * _ATOMS_PER_ROW))
    if dictionaries:
        sections.append(Section("Learning", items=[_learning_curve(dictionaries)]))
    write_page(path, f"Inside {Path(name).name}", sections)


def _top_atom_sections(model: Model, dictionaries: list[Atoms]) -> list[Section]:
    """Return an introduction, and a section for each output with the atoms that raise it most."""
    top_atoms = model.top_atoms()
    if not top_atoms:
        return []
    text = (
        "These are the atoms that raise each output most. An atom's weight is how much the score "
        "rises when the atom's activation increases by a typical amount. If the model has a "
        f"kernel, its effect is not included. {COLOURS}"
    )
    sections = [Section("The atoms that count most", [text])]
    atom_count = _ATOMS_PER_ROW if len(top_atoms) > _MANY_OUTPUTS else 2 * _ATOMS_PER_ROW
    folded = len(top_atoms) > _MAX_UNFOLDED_OUTPUTS
    for output, choices in top_atoms.items():
        figures = draw_choices(dictionaries, choices[:atom_count])
        sections.append(Section(output, items=figures, folded=folded))
    return sections


def _dictionary_section(atoms: Atoms, sample_size: int) -> Section:
    """Return a section that shows an evenly spaced sample of a dictionary's atoms."""
    atom_count = len(atoms.values)
    sample = np.unique(np.linspace(0, atom_count - 1, sample_size).astype(int))
    figures = [draw_atom(atoms, f"{atoms.name} {atom}", atom) for atom in sample]
    text = f"{atoms.about} Shown here are {len(sample)} of the {atom_count} atoms."
    return Section(f"Dictionary: {atoms.name}", [text], figures)


def _profiles_section(profiles: Profiles) -> Section:
    """Return a section that shows how much each class uses each atom."""
    classes = profiles.classes.tolist()
    shares = profiles.activations / np.maximum(profiles.activations.sum(axis=0), 1e-12)
    # A label-consistent dictionary assigns each atom to a class. In any other dictionary, an atom
    # is grouped with the class that uses it most.
    if profiles.atom_classes is None:
        group_name = "strongest class"
        groups = shares.argmax(axis=0)
    else:
        group_name = "own class"
        groups = np.searchsorted(profiles.classes, profiles.atom_classes)
    order = np.lexsort([-profiles.own_shares, groups])
    atom_range = [0, len(order) - 1]
    atom_axis = Axis.over(f"atoms, grouped by their {group_name}", atom_range)

    class_axis = Axis.of_cells("", classes[::-1], _MAX_CLASS_LABELS)
    title = "Each class's share of each atom's activation"
    all_shares = Plot(title, atom_axis, class_axis, image=heatmap(shares[::-1, order]), size="wide")

    equal_share = 1 / len(classes)
    series = [
        Series(group_name, np.arange(len(order)), profiles.own_shares[order]),
        Series("no preference", atom_range, [equal_share, equal_share], GREY, dashed=True),
    ]
    share_axis = Axis.over("share", [0, profiles.own_shares.max()])
    title = f"Each atom's share in its {group_name}"
    group_shares = Plot(title, atom_axis, share_axis, series, size="wide")

    text = "Measured on the training tracks."
    return Section("Which class uses which atom", [text], [all_shares, group_shares])


def _learning_curve(dictionaries: list[Atoms]) -> Plot:
    """Plot the objective of each dictionary at each step of learning."""
    series = []
    for index, atoms in enumerate(dictionaries):
        steps = np.arange(len(atoms.history)) + 1
        series.append(Series(atoms.name, steps, atoms.history, index, dashed=index % 2 == 1))
    histories = [atoms.history for atoms in dictionaries]
    x_title, y_title = dictionaries[0].history_axes
    x_axis = Axis.over(x_title, [1, max(map(len, histories))])
    y_axis = Axis.over(y_title, np.concatenate(histories))
    return Plot("Learning curve", x_axis, y_axis, series, size="wide")
