"""The page of ``analyze --report``."""

import os
from collections import Counter
from pathlib import Path

import numpy as np

from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.pooling import pool
from sparsetone.audio.recording import Recording, Segment
from sparsetone.models.base import Model
from sparsetone.models.genre import NOT_MUSIC, GenreModel
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import Picture
from sparsetone.report.atoms import COLOURS, draw_choices
from sparsetone.report.axes import Axis
from sparsetone.report.figures import Plot, Series, bars, heatmap
from sparsetone.report.page import Item, Player, Section, Table, write_page
from sparsetone.text import clock

MOODS = (
    "Valence runs from gloomy (-1) to cheerful (+1), and arousal from calm (-1) to lively (+1). "
    "Both are estimates, and valence is the less sure."
)
_COLUMNS = 400


def write_track_report(analyses: list[Analysis], models: list[Model], path: Path) -> None:
    """Tracks that failed are named with their causes."""
    names, sections = _names([str(found.path) for found in analyses]), []
    for name, found in zip(names, analyses, strict=True):
        failed = Section(name, lead=f"It could not be analysed: {found.error}.")
        sections += [failed] if found.error else _sections(name, found, models)
    rows = [[own.task, own.origin.name if own.origin else "", own.method] for own in models]
    sections.append(Section("Models", items=[Table("", [["task", "model", "method"], *rows])]))
    write_page(
        path, f"Analysis of {names[0] if len(names) == 1 else f'{len(names)} tracks'}", sections
    )


def _names(paths: list[str]) -> list[str]:
    """File names, with as much of their folders as tells them apart."""
    parts = [Path(path).absolute().parts for path in paths]

    def name(own: tuple[str, ...]) -> str:
        depths = (
            n for n in range(1, len(own)) if Counter(p[-n:] for p in set(parts))[own[-n:]] == 1
        )
        return os.path.join(*own[-next(depths, len(own)) :])

    return list(map(name, parts))


def _sections(name: str, found: Analysis, models: list[Model]) -> list[Section]:
    items: list[Item] = [Player("", Path(str(found.path)).absolute().as_uri())]
    items += [_timeline(found)] if found.timeline is not None else []
    for title, values in (
        ("Genre: probabilities", found.genre_probabilities),
        ("Tags: weights", found.tags),
    ):
        if values:
            names = sorted(values, key=values.__getitem__, reverse=True)[:8]
            items.append(bars(title, names, [values[name] for name in names], ".0%", top=1))
    text = [f"Note: {found.note}."] * bool(found.note) + [MOODS] * (found.timeline is not None)

    segments = list(Recording(str(found.path), whole=False))
    first = next(iter(Recording(str(found.path), whole=True))).pieces()[0]
    sections = [Section(name, text, items, _lead(found))]
    for model in models:
        if isinstance(model, GenreModel) and found.genre:
            sections += _atoms_behind(name, found.genre, model, segments)
    if pictures := _features(models, first):
        shown = f"What the models take from its first {clock(first.seconds)} of sound."
        sections.append(Section(f"{name}: features", [shown], pictures))
    return sections


def _lead(found: Analysis) -> str:
    parts = [clock(found.seconds or 0) + " long"]
    if NOT_MUSIC in (found.note or ""):
        return f"{parts[0]}. It does not sound like music, so what follows means little."
    if found.genre and found.genre_probabilities:
        parts.append(f"most likely {found.genre} ({found.genre_probabilities[found.genre]:.0%})")
    if found.valence is not None:
        parts.append(f"valence {found.valence:+.2f} and arousal {found.arousal:+.2f}")
    return "; ".join(parts) + "."


def _timeline(found: Analysis) -> Plot:
    """Silence has no rows, and breaks the lines."""
    assert found.timeline is not None
    gaps = np.flatnonzero(np.diff(found.timeline[:, 0]) > 1.5 * BLOCK_SECONDS) + 1
    ends, valence, arousal = np.insert(found.timeline, gaps, np.nan, axis=0).T
    times = ends - BLOCK_SECONDS / 2
    series = [Series("valence", times, valence), Series("arousal", times, arousal, 1, True)]
    x, title = Axis.of_time(0, found.seconds or 1), "Emotion over time; click it to play from there"
    return Plot(title, x, Axis.over("", [-1, 1]), series, size="wide", timed=True)


def _atoms_behind(
    name: str, genre: str, model: GenreModel, segments: list[Segment]
) -> list[Section]:
    features = [own for segment in segments for own in model.front_end.extract(segment)]
    choices = [own for own in model.atoms_behind(features, genre) if own.weight > 0]
    text = (
        "The track uses these atoms more than the model's training tracks did. Each weight is "
        f"what that adds to the score of {genre}, among many smaller ones. {COLOURS}"
    )
    pictures = draw_choices(model.atoms(), choices)
    return [Section(f"{name}: the atoms behind {genre}", [text], pictures)] if pictures else []


def _features(models: list[Model], segment: Segment) -> list[Plot]:
    front_ends = {model.front_end.key: model.front_end for model in models}
    pictures = [own for each in front_ends.values() for own in each.pictures(segment.samples)]
    coded = (model.codes(model.front_end.extract(segment)[0]) for model in models)
    for what, codes in dict(filter(None, coded)).items():
        atoms = np.arange(codes.shape[1])
        pictures.append(Picture(f"Sparse codes of {what}", np.abs(codes), "atom", atoms))
    x, plots = Axis.of_time(segment.start_seconds, segment.start_seconds + segment.seconds), []
    for title, frames, label, places in pictures:
        step = len(frames) // _COLUMNS + 1
        image = heatmap(pool(frames.astype(np.float32), length=step, hop=step).T)
        size = "wide" if label == "atom" else "half"
        plots.append(
            Plot(title, x, Axis.of_cells(label, places), image=image, size=size, timed=True)
        )
    return plots
