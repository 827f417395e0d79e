"""The page of ``analyze --report``."""

import os
from pathlib import Path

import numpy as np

from sparsetone.arrays import Array
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.audio.pooling import pool
from sparsetone.audio.recording import Recording, Segment
from sparsetone.models.base import Model
from sparsetone.models.genre import GenreModel
from sparsetone.models.multiscale import EmbeddingModel
from sparsetone.pipeline.analysis import Analysis
from sparsetone.pipeline.features import Picture, SegmentFeatures
from sparsetone.report.atoms import COLOURS, draw_choices
from sparsetone.report.axes import Axis
from sparsetone.report.figures import Bars, Plot, Series, bars, heatmap
from sparsetone.report.page import Item, Player, Section, Table, write_page
from sparsetone.sparse.dictionary import Atoms
from sparsetone.text import clock

MOODS = (
    "Valence runs from gloomy (-1) to cheerful (+1), and arousal from calm (-1) to lively (+1). "
    "Both are estimates, and valence is less reliable than arousal."
)
_MAX_IMAGE_COLUMNS = 400
_MAX_BARS = 8


def write_track_report(analyses: list[Analysis], models: list[Model], path: Path) -> None:
    """Write a page with the results for each track. A track that failed is shown with its error."""
    names = _short_names([str(analysis.path) for analysis in analyses])
    # Computing a model's atoms is slow, so it is done once for all the tracks.
    genre_models = [(model, model.atoms()) for model in models if isinstance(model, GenreModel)]
    sections = []
    for name, analysis in zip(names, analyses, strict=True):
        if analysis.error:
            lead = f"This track could not be analysed: {analysis.error}."
            sections.append(Section(name, lead=lead))
            continue
        sections.append(_results_section(name, analysis))
        for model, dictionaries in genre_models:
            sections += _atom_sections(name, analysis, model, dictionaries)
        sections += _feature_sections(name, analysis, models)
    sections.append(_models_section(models))
    subject = names[0] if len(names) == 1 else f"{len(names)} tracks"
    write_page(path, f"Analysis of {subject}", sections)


def _short_names(paths: list[str]) -> list[str]:
    """Return each file's name, with as many of its folders as are needed to make it unique."""
    all_parts = [Path(path).absolute().parts for path in paths]
    names = []
    for parts in all_parts:
        others = set(all_parts) - {parts}
        depth = 1
        while depth < len(parts) and any(other[-depth:] == parts[-depth:] for other in others):
            depth += 1
        names.append(os.path.join(*parts[-depth:]))
    return names


def _models_section(models: list[Model]) -> Section:
    rows = [
        [model.task, model.origin.name if model.origin else "", model.method] for model in models
    ]
    return Section("Models", items=[Table("", [["task", "model", "method"], *rows])])


def _results_section(name: str, analysis: Analysis) -> Section:
    """Return a section with a player and the track's emotion, genre and tags."""
    text = []
    items: list[Item] = [Player("", Path(str(analysis.path)).absolute().as_uri())]
    if analysis.note:
        text.append(f"Note: {analysis.note}.")
    if analysis.timeline is not None:
        text.append(MOODS)
        items.append(_timeline_plot(analysis))
    if analysis.genre_probabilities:
        items.append(_top_bars("Genre: probabilities", analysis.genre_probabilities))
    if analysis.tags:
        items.append(_top_bars("Tags: weights", analysis.tags))
    return Section(name, text, items, _summary(analysis))


def _summary(analysis: Analysis) -> str:
    """Return the track's length, genre and emotion in one line."""
    parts = [clock(analysis.seconds or 0) + " long"]
    if analysis.is_music is False:
        return f"{parts[0]}. It does not sound like music, so the results are not reliable."
    if analysis.genre and analysis.genre_probabilities:
        probability = analysis.genre_probabilities[analysis.genre]
        parts.append(f"most likely {analysis.genre} ({probability:.0%})")
    if analysis.valence is not None:
        parts.append(f"valence {analysis.valence:+.2f} and arousal {analysis.arousal:+.2f}")
    return "; ".join(parts) + "."


def _top_bars(title: str, values: dict[str, float]) -> Bars:
    """Draw the largest of some values from 0 to 1, as percentages."""
    names = sorted(values, key=lambda name: values[name], reverse=True)[:_MAX_BARS]
    return bars(title, names, [values[name] for name in names], ".0%", top=1)


def _timeline_plot(analysis: Analysis) -> Plot:
    """Plot valence and arousal over time."""
    assert analysis.timeline is not None
    # The timeline has no rows for a silent gap. A row of NaN there breaks the lines.
    gaps = np.flatnonzero(np.diff(analysis.timeline[:, 0]) > 1.5 * BLOCK_SECONDS) + 1
    block_ends, valence, arousal = np.insert(analysis.timeline, gaps, np.nan, axis=0).T
    times = block_ends - BLOCK_SECONDS / 2
    series = [
        Series("valence", times, valence, colour=0),
        Series("arousal", times, arousal, colour=1, dashed=True),
    ]
    time_axis = Axis.of_time(0, analysis.seconds or 1)
    title = "Emotion over time; click the plot to play from that time"
    return Plot(title, time_axis, Axis.over("", [-1, 1]), series, size="wide", timed=True)


def _atom_sections(
    name: str, analysis: Analysis, model: GenreModel, dictionaries: list[Atoms]
) -> list[Section]:
    """Return a section with the atoms that raise the predicted genre's score, if there are any."""
    genre = analysis.genre
    if not genre:
        return []
    features = []
    for segment in Recording(str(analysis.path), whole=False):
        features += model.front_end.extract(segment)
    choices = [choice for choice in model.atoms_behind(features, genre) if choice.weight > 0]
    if not choices:
        return []
    text = (
        "This track uses these atoms more than the model's training tracks did. An atom's weight "
        f"is how much this extra use adds to the score of {genre}. Many other atoms add smaller "
        f"amounts. {COLOURS}"
    )
    figures = draw_choices(dictionaries, choices)
    return [Section(f"{name}: the atoms behind {genre}", [text], figures)]


def _feature_sections(name: str, analysis: Analysis, models: list[Model]) -> list[Section]:
    """Return a section with the features and codes of the track's start, if the models have any."""
    first_segment = next(iter(Recording(str(analysis.path), whole=True)))
    piece = first_segment.pieces()[0]
    front_ends = {model.front_end.key: model.front_end for model in models}
    pictures = []
    for front_end in front_ends.values():
        pictures += front_end.pictures(piece.samples)
    pictures += _code_pictures(models, piece)
    if not pictures:
        return []
    time_axis = Axis.of_time(piece.start_seconds, piece.start_seconds + piece.seconds)
    plots = [_picture_plot(picture, time_axis) for picture in pictures]
    text = f"The features that the models compute from the first {clock(piece.seconds)} of sound."
    return [Section(f"{name}: features", [text], plots)]


def _code_pictures(models: list[Model], piece: Segment) -> list[Picture]:
    """Return a picture of the sparse codes for each kind of input that the models code.

    Features and codes are computed only once for models that share a front end or an embedder.
    """
    features: dict[str, SegmentFeatures] = {}
    codes_by_coder: dict[str, tuple[str, Array] | None] = {}
    pictures = {}
    for model in models:
        front_end = model.front_end
        if front_end.key not in features:
            features[front_end.key] = front_end.extract(piece)[0]
        coder_key = model.embedder.key if isinstance(model, EmbeddingModel) else model.key
        if coder_key not in codes_by_coder:
            codes_by_coder[coder_key] = model.codes(features[front_end.key])
        if named_codes := codes_by_coder[coder_key]:
            input_name, codes = named_codes
            title = f"Sparse codes of {input_name}"
            pictures[title] = Picture(title, np.abs(codes), "atom", np.arange(codes.shape[1]))
    return list(pictures.values())


def _picture_plot(picture: Picture, time_axis: Axis) -> Plot:
    """Draw a picture as a heat map over time. Frames are pooled to limit the image's width."""
    title, frames, y_title, y_values = picture
    step = len(frames) // _MAX_IMAGE_COLUMNS + 1
    image = heatmap(pool(frames.astype(np.float32), length=step, hop=step).T)
    y_axis = Axis.of_cells(y_title, y_values)
    size = "wide" if y_title == "atom" else "half"
    return Plot(title, time_axis, y_axis, image=image, size=size, timed=True)
