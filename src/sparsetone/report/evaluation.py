"""The page of ``evaluate --report``."""

from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array, smallest
from sparsetone.audio.levels import BLOCK_SECONDS
from sparsetone.evaluation.emotion import AXES, COLUMNS
from sparsetone.evaluation.records import Evaluation, Result, score_title
from sparsetone.report.axes import Axis
from sparsetone.report.figures import GREY, Plot, Series, bars
from sparsetone.report.page import NO_HEADER, Command, Item, Section, Table, write_page
from sparsetone.text import as_pairs

# The scores that are drawn as bars, and whether higher or lower is better
_MAIN_SCORES = {
    "genre": {"accuracy": "higher", "balanced_accuracy": "higher"},
    "emotion": {"valence_rmse": "lower", "arousal_rmse": "lower"},
    "similarity": {"spearman": "higher", "precision_at_5": "higher"},
}
_GLOSSARY = {
    "genre": {
        "balanced accuracy": "The accuracy on the tracks of each genre, averaged over the genres.",
        "mean confidence": (
            "The mean probability of the predicted genre. It should be close to the accuracy."
        ),
        "majority": "A baseline that always predicts the most common genre of the training tracks.",
    },
    "emotion": {
        "mean distance": (
            "The mean distance from the prediction to the rating, on the valence-arousal plane."
        ),
        "RMSE; R²": (
            "RMSE is the root mean square error on one axis. R² is the share of the variance that "
            "the predictions explain."
        ),
        "mean": "A baseline that always predicts the mean rating of the training tracks.",
    },
    "similarity": {
        "Spearman": (
            "The rank correlation between the predicted similarity of tracks and the similarity of "
            "their tags."
        ),
        "precision at k": (
            "The share of a track's k nearest neighbours by other artists that have the same genre."
        ),
        "RMSE": (
            "The root mean square error of the predicted distances. The true distance of two "
            "tracks is 1 minus the similarity of their tags."
        ),
        "never retrieved": (
            "The share of tracks that are not among the five nearest neighbours of any track."
        ),
        "hubs": (
            "The share of tracks that are among the five nearest neighbours of 15 or more tracks. "
            "The largest hub is the highest such count for one track."
        ),
        "random": (
            "A baseline that ranks tracks at random, with every distance close to the training "
            "mean. Its RMSE is that of a constant guess. It has almost no hubs, so having few hubs "
            "does not show that a method is useful."
        ),
    },
}
_MAX_MATRIX_CLASSES = 60  # With more classes, a list of confusions replaces the matrix.
_MAX_HALF_WIDTH_CLASSES = 13  # A larger confusion matrix takes the full width of the page.
_MAX_CONFUSIONS = 60
_MAX_MISTAKES = 10
_MAX_TIMELINES = 5
_MAX_DOTS = 1000
_MAX_QUERIES = 2


def write_evaluation_report(evaluations: list[Evaluation], path: Path) -> None:
    """Write one page with the results of all the evaluations."""
    detail_sections = {
        "genre": _genre_sections,
        "emotion": _emotion_sections,
        "similarity": _similarity_sections,
    }
    sections = []
    for evaluation in evaluations:
        sections.append(_overview_section(evaluation))
        sections += detail_sections[evaluation.task](evaluation)
        sections.append(_settings_section(evaluation))
    tasks = ", ".join(evaluation.task for evaluation in evaluations)
    write_page(path, f"Evaluation of {tasks}", sections)


def _overview_section(evaluation: Evaluation) -> Section:
    """Return a section with bars for the main scores, and a table of all the scores."""
    items: list[Item] = []
    for score_name, direction in _MAIN_SCORES[evaluation.task].items():
        results = [
            result for result in evaluation.results if result.scores[score_name].value is not None
        ]
        if not results:
            continue
        scores = [result.scores[score_name] for result in results]
        label = score_title(score_name)
        figure = bars(
            f"{label[0].upper()}{label[1:]} ({direction} is better)",
            [result.title for result in results],
            [score.value or 0 for score in scores],
            ".3f",
            colours=[_colour(evaluation, result) for result in results],
            intervals=[(score.low or 0, score.high or 0) for score in scores],
        )
        items.append(figure)
    items.append(Table("All scores", evaluation.table()))
    glossary = [[term, meaning] for term, meaning in _GLOSSARY[evaluation.task].items()]
    items.append(Table("What the scores mean", [NO_HEADER, *glossary]))
    text = [evaluation.summary, *(f"Note: {note}." for note in evaluation.notes)]
    return Section(evaluation.task.capitalize(), text, items, evaluation.verdict)


def _settings_section(evaluation: Evaluation) -> Section:
    """Return a section with the command and the settings that repeat the evaluation."""
    rows = [["method", "given", "chosen inside each fold"]]
    for result in _without_baselines(evaluation):
        fold_settings = [as_pairs(settings) for settings in result.details["chosen"] if settings]
        rows.append([result.method, as_pairs(result.settings), "; ".join(fold_settings)])
    items: list[Item] = [Command("", evaluation.command)] if evaluation.command else []
    items.append(Table("Settings", rows))
    return Section(f"To repeat the {evaluation.task} run", items=items)


def _genre_sections(evaluation: Evaluation) -> list[Section]:
    """Return a section for each method, with its confusion matrix and its worst mistakes."""
    sections = []
    for result in _without_baselines(evaluation):
        items = [_confusion_table(result.details["classes"], np.array(result.details["confusion"]))]
        mistakes = [row for row in result.predictions if row["genre"] != row["predicted_genre"]]
        text = []
        if mistakes:
            items.append(_mistakes_table(mistakes))
        else:
            text.append("No mistakes.")
        sections.append(Section(f"Genre by {result.method}", text, items))
    return sections


def _mistakes_table(mistakes: list[dict[str, Any]]) -> Table:
    """Return a table of the wrong predictions that have the highest probability."""
    rows = [["track", "genre", "predicted", "confidence"]]
    for mistake in sorted(mistakes, key=lambda row: -row["probability"])[:_MAX_MISTAKES]:
        probability = f"{mistake['probability']:.0%}"
        rows.append(
            [_file_name(mistake), mistake["genre"], mistake["predicted_genre"], probability]
        )
    return Table("Most confident mistakes", rows, "half")


def _confusion_table(classes: list[str], counts: Array) -> Table:
    """Return the confusion matrix as a shaded table. ``counts`` has a row for each true class."""
    if len(classes) > _MAX_MATRIX_CLASSES:
        return _top_confusions_table(classes, counts)
    rows = [[name, *map(str, row)] for name, row in zip(classes, counts, strict=True)]
    shades = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).round(2).tolist()
    title = "Confusion, in tracks: a row for each true genre, and a column for each prediction"
    size = "half" if len(classes) <= _MAX_HALF_WIDTH_CLASSES else "wide"
    return Table(title, [["", *classes], *rows], size, shades)


def _top_confusions_table(classes: list[str], counts: Array) -> Table:
    """Return a table of the pairs of classes that are confused most often."""
    errors = counts.copy()
    np.fill_diagonal(errors, 0)
    rows = [["genre", "predicted", "tracks"]]
    for flat_index in smallest(-errors.ravel(), _MAX_CONFUSIONS):
        actual, predicted = divmod(int(flat_index), len(classes))
        if errors[actual, predicted]:
            rows.append([classes[actual], classes[predicted], str(errors[actual, predicted])])
    return Table("Most common confusions", rows, "half")


def _emotion_sections(evaluation: Evaluation) -> list[Section]:
    """Return a section for each method, with scatter plots and the timelines of a few tracks."""
    sections = []
    for result in _without_baselines(evaluation):
        plots = _scatter_plots(result.predictions)
        plots += map(_timeline_plot, result.details["curves"][:_MAX_TIMELINES])
        sections.append(Section(f"Emotion by {result.method}", items=plots))
    return sections


def _scatter_plots(predictions: list[dict[str, Any]]) -> list[Plot]:
    """Plot the tracks on the valence-arousal plane, and prediction against rating on each axis."""
    tracks = predictions[:: len(predictions) // _MAX_DOTS + 1]
    names = [_file_name(track) for track in tracks]
    rows = [[track[column] for column in COLUMNS] for track in tracks]
    rated, predicted = np.split(np.array(rows).reshape(-1, len(COLUMNS)).T, 2)

    series = [
        Series("rated", rated[0], rated[1], GREY, labels=names),
        Series("predicted", predicted[0], predicted[1], labels=names),
    ]
    plots = [_square_plot("Tracks on the valence-arousal plane", series, *AXES)]
    for index, axis in enumerate(AXES):
        series = [
            Series("tracks", rated[index], predicted[index], colour=index, labels=names),
            Series("agreement", [-1, 1], [-1, 1], GREY, dashed=True),
        ]
        plots.append(_square_plot(f"Predicted against rated {axis}", series, "rated", "predicted"))
    return plots


def _square_plot(title: str, series: list[Series], x_title: str, y_title: str) -> Plot:
    x_axis = Axis.over(x_title, [-1, 1])
    y_axis = Axis.over(y_title, [-1, 1])
    return Plot(title, x_axis, y_axis, series, size="third", square=True)


def _timeline_plot(track: dict[str, Any]) -> Plot:
    """Plot the predicted and the rated emotion of one track over time."""
    columns = np.array(track["rows"]).T
    times = columns[0]
    rated, predicted = np.split(columns[1:], 2)
    series = []
    for index, axis in enumerate(AXES):
        series.append(Series(axis, times, predicted[index], colour=index))
        series.append(Series(f"{axis}, rated", times, rated[index], colour=index, dashed=True))
    time_axis = Axis.of_time(times[0] - BLOCK_SECONDS, times[-1])
    return Plot(_file_name(track), time_axis, Axis.over("", [-1, 1]), series)


def _similarity_sections(evaluation: Evaluation) -> list[Section]:
    """Return one section, with the precision of every method and a few example queries."""
    items: list[Item] = []
    if precision_plot := _precision_plot(evaluation):
        items.append(precision_plot)
    for result in _without_baselines(evaluation):
        for query in result.details["examples"][:_MAX_QUERIES]:
            rows = [["distance", "track", "artist", "genre"], ["query", *_track_cells(query)]]
            for neighbour in query["neighbours"]:
                rows.append([f"{neighbour['distance']:.3f}", *_track_cells(neighbour)])
            items.append(Table(f"Neighbours by {result.method}", rows, "half"))
    return [Section("Similar tracks", items=items)]


def _precision_plot(evaluation: Evaluation) -> Plot | None:
    """Plot the precision at k of each method. Return None if it could not be measured."""
    series = []
    for index, result in enumerate(evaluation.results):
        precisions = np.array(result.details["precision_by_rank"], float)
        if np.isfinite(precisions).any():
            ranks = np.arange(len(precisions)) + 1
            colour = _colour(evaluation, result)
            series.append(Series(result.title, ranks, precisions, colour, dashed=index % 2 == 1))
    if not series:
        return None
    x_axis = Axis.over("neighbours (k)", series[0].x)
    y_axis = Axis.over("share of the same genre", [0, 1])
    return Plot("Precision at k, among other artists", x_axis, y_axis, series, size="wide")


def _track_cells(track: dict[str, Any]) -> list[str]:
    return [_file_name(track), track["artist"] or "", track["genre"] or ""]


def _file_name(track: dict[str, Any]) -> str:
    return Path(track["path"]).name


def _without_baselines(evaluation: Evaluation) -> list[Result]:
    return [result for result in evaluation.results if not result.baseline]


def _colour(evaluation: Evaluation, result: Result) -> int | str:
    """Return the colour that a method has in every figure. Baselines are grey."""
    if result.baseline:
        return GREY
    methods = [other.method for other in evaluation.results]
    return methods.index(result.method)
