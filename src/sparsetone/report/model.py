"""What ``inspect`` shows: a model's facts, and the page of what it has learned."""

from pathlib import Path

import numpy as np

from sparsetone.arrays import Array
from sparsetone.models.base import Model
from sparsetone.models.emotion import MultiscaleEmotion
from sparsetone.models.genre import MultiscaleGenre
from sparsetone.models.genre_base import GenreModel
from sparsetone.models.similarity_base import DistanceModel
from sparsetone.papers.obrien_2015_emotion import BlockModel
from sparsetone.papers.obrien_2015_genre import VotingModel
from sparsetone.report.atoms import Gallery, galleries
from sparsetone.report.figures import COLOURS, axis, heatmap, line, named_axis, plot
from sparsetone.report.page import Figure, Section, Table, write_page
from sparsetone.sparse.profiles import Profiles
from sparsetone.storage.model_file import FORMAT_VERSION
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
        "dictionaries": ", ".join(
            f"{g.name} ({len(g.dictionary.atoms)} atoms)" for g in galleries(model)
        ),
    }
    if isinstance(model, GenreModel):
        facts["classes"] = ", ".join(f"{name} ({data['genres'][name]})" for name in model.classes)
    if isinstance(model, DistanceModel):
        facts |= {"facets": ", ".join(model.facets), "tags": str(len(model.tag_names))}
    facts |= {
        "terms": model.info.get("terms", ""),
        "key": model.key,
        "format version": str(FORMAT_VERSION),
    }
    return [[name, value] for name, value in facts.items() if value]


def write_model_report(model: Model, name: str, path: Path) -> None:
    shown = galleries(model)
    sections = [Section("Summary", items=[Table("", [["", ""], *model_facts(model)])])]
    for gallery in shown:
        count = len(gallery.dictionary.atoms)
        atoms = np.unique(
            np.linspace(0, count - 1, _SHOWN * (1 if len(shown) > 2 else 3)).astype(int)
        )
        text = [f"{gallery.about} These are {len(atoms)} of {count}."]
        sections.append(
            Section(f"Atoms: {gallery.name}", text, [gallery.picture(int(atom)) for atom in atoms])
        )
    if isinstance(model, VotingModel | MultiscaleGenre):
        sections.append(_profiles(model))
    for output, pictures in list(_weightiest(model, shown).items())[:_MAX_OUTPUTS]:
        sections.append(Section(f"Atoms that count most for {output}", items=list(pictures)))
    if shown:
        sections.append(Section("Learning", items=[_learning_curve(model, shown)]))
    write_page(path, f"Inside {Path(name).name}", sections)


def _profiles(model: VotingModel | MultiscaleGenre) -> Section:
    owners = model.atom_classes if isinstance(model, VotingModel) else None
    profiles = Profiles(np.array(model.classes), model.profiles.astype(float), owners)
    shares = profiles.activations / np.maximum(profiles.activations.sum(axis=0), 1e-12)
    homes = shares.argmax(axis=0) if owners is None else np.searchsorted(profiles.classes, owners)
    order = np.lexsort([-profiles.own_shares, homes])
    own = "strongest" if owners is None else "own"
    x, ends = axis(f"atoms, grouped by their {own} class"), [0, len(order) - 1]
    traces = [
        line(f"{own} class", np.arange(len(order)), profiles.own_shares[order], COLOURS[0]),
        line("no preference", ends, [1 / len(model.classes)] * 2, COLOURS[1], "dash"),
    ]
    y = named_axis("class", model.classes, autorange="reversed")
    items: list[Figure | Table] = [
        plot(
            "Each class's activation profile",
            [heatmap(shares[:, order], "share of the atom's activation")],
            x,
            y,
            "wide",
            height=max(300, 110 + 20 * len(model.classes)),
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


def _weightiest(model: Model, shown: list[Gallery]) -> dict[str, list[Figure]]:
    """For each genre or emotion axis, the atoms that raise its score most."""
    outputs = model.classes if isinstance(model, GenreModel) else ("high valence", "high arousal")
    if isinstance(model, MultiscaleGenre | MultiscaleEmotion):
        effects = model.readout.weights.T.astype(np.float32) * model.deviations
        return {
            name: _top_of_views(model, shown, row)
            for name, row in zip(outputs, effects, strict=True)
        }
    if isinstance(model, VotingModel):
        effects = model.svm.weights.T * model.profiles.mean(axis=0)
    elif isinstance(model, BlockModel) and shown:
        effects = model.readout.weights.T
    else:
        return {}
    signed = isinstance(model, BlockModel)  # Its codes have signs, so either direction counts.
    return {
        name: [
            shown[-1].picture(int(atom), sign=int(np.sign(row[atom])))
            for atom in np.argsort(-(abs(row) if signed else row))[:_SHOWN]
        ]
        for name, row in zip(outputs, effects, strict=True)
    }


def _top_of_views(
    model: MultiscaleGenre | MultiscaleEmotion, shown: list[Gallery], effects: Array
) -> list[Figure]:
    """The weightiest atom of each view, with its sign and band position; the best few of those."""
    found = []
    for gallery, view, columns in zip(shown, model.coder.views, model.coder.columns, strict=True):
        own = effects[columns].reshape(view.shape)
        negative, atom = map(int, np.unravel_index(own.sum(axis=0).argmax(), view.shape[1:]))
        title = f"{gallery.name}, atom {atom}{', negated' * negative}"
        picture = gallery.picture(
            atom, sign=1 - 2 * negative, position=int(own[:, negative, atom].argmax()), title=title
        )
        found.append((own[:, negative, atom].sum(), picture))
    return [picture for _, picture in sorted(found, key=lambda pair: -pair[0])[:_SHOWN]]


def _learning_curve(model: Model, shown: list[Gallery]) -> Figure:
    traces = [
        line(
            g.name,
            np.arange(len(g.dictionary.history)) + 1,
            g.dictionary.history,
            COLOURS[i % len(COLOURS)],
            ["solid", "dash"][i % 2],
        )
        for i, g in enumerate(shown)
    ]
    x, y = (
        ("round", "squared error of similarity")
        if model.method == "coupled"
        else ("mini-batch", "mean objective")
    )
    return plot("Learning curve", traces, axis(x), axis(y), "wide")
