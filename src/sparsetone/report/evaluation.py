"""The page of ``evaluate --report``."""

from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.arrays import Array, smallest
from sparsetone.evaluation.emotion import COLUMNS
from sparsetone.evaluation.records import Evaluation, Result, spoken
from sparsetone.report.axes import Axis
from sparsetone.report.figures import GREY, Plot, Series, bars
from sparsetone.report.page import Command, Item, Section, Table, write_page
from sparsetone.text import as_pairs

_HEADLINES = {
    "genre": {"accuracy": "higher", "balanced_accuracy": "higher"},
    "emotion": {"valence_rmse": "lower", "arousal_rmse": "lower"},
    "similarity": {"spearman": "higher", "precision_at_5": "higher"},
}
_TERMS = {
    "genre": {
        "balanced accuracy": "The mean over the genres of the share of their tracks that is found.",
        "mean confidence": "The probability of the chosen genre. It should be near the accuracy.",
        "majority": "The baseline that always names the commonest genre of the training tracks.",
    },
    "emotion": {
        "mean distance": "From the prediction to the rating, on the plane of valence and arousal.",
        "RMSE; R²": "The typical error on one axis; and the share of variance that is explained.",
        "mean": "The baseline that always gives the mean rating of the training tracks.",
    },
    "similarity": {
        "Spearman": "How well distances rank the other tracks by the likeness of their tags.",
        "precision at k": "The share of the k nearest by other artists that has the same genre.",
        "RMSE": "The typical gap between a distance and one less the likeness of two tracks' tags.",
        "never retrieved": "The share of tracks that is among no other track's five nearest.",
        "hubs": "The share that is among the five nearest of 15 or more; the largest, of so many.",
        "random": "The baseline ranks by chance, with every distance near the training mean. So "
        "its RMSE is that of a constant guess, and it has almost no hubs without being of any use.",
    },
}
_MOST_CLASSES = 60  # In a confusion matrix


def write_evaluation_report(evaluations: list[Evaluation], path: Path) -> None:
    """One page for any number of tasks."""
    details = {"genre": _genre, "emotion": _emotion, "similarity": _similarity}
    sections = []
    for evaluation in evaluations:
        sections += [
            _overview(evaluation),
            *details[evaluation.task](evaluation),
            _repeat(evaluation),
        ]
    write_page(path, f"Evaluation of {', '.join(one.task for one in evaluations)}", sections)


def _overview(evaluation: Evaluation) -> Section:
    items: list[Item] = []
    for name, better in _HEADLINES[evaluation.task].items():
        results = [result for result in evaluation.results if result.scores[name].value is not None]
        scores = [result.scores[name] for result in results]
        if results:
            figure = bars(
                f"{spoken(name)[0].upper()}{spoken(name)[1:]} ({better} is better)",
                [result.title for result in results],
                [score.value or 0 for score in scores],
                ".3f",
                colours=[_colour(evaluation, result) for result in results],
                intervals=[(score.low or 0, score.high or 0) for score in scores],
            )
            items.append(figure)
    terms = [["", ""], *map(list, _TERMS[evaluation.task].items())]
    items += Table("All scores", evaluation.table()), Table("What they mean", terms)
    text = [evaluation.summary, *(f"Note: {note}." for note in evaluation.notes)]
    return Section(evaluation.task.capitalize(), text, items, evaluation.verdict)


def _repeat(evaluation: Evaluation) -> Section:
    rows = [
        [
            result.method,
            as_pairs(result.settings),
            "; ".join(filter(None, map(as_pairs, result.details["chosen"]))),
        ]
        for result in _methods(evaluation)
    ]
    items: list[Item] = [Command("", evaluation.command)] if evaluation.command else []
    items.append(Table("Settings", [["method", "given", "chosen inside each fold"], *rows]))
    return Section(f"To repeat the {evaluation.task} run", items=items)


def _genre(evaluation: Evaluation) -> list[Section]:
    sections = []
    for result in _methods(evaluation):
        mistakes = [
            [
                Path(row["path"]).name,
                row["genre"],
                row["predicted_genre"],
                f"{row['probability']:.0%}",
            ]
            for row in sorted(result.predictions, key=lambda row: -row["probability"])
            if row["genre"] != row["predicted_genre"]
        ][:10]
        items = [_confusion(result.details["classes"], np.array(result.details["confusion"]))]
        if mistakes:
            header = ["track", "genre", "predicted", "sure"]
            items.append(Table("Most confident mistakes", [header, *mistakes], "half"))
        sections.append(
            Section(f"Genre by {result.method}", ["No mistakes."] * (not mistakes), items)
        )
    return sections


def _confusion(classes: list[str], counts: Array) -> Table:
    if len(classes) > _MOST_CLASSES:
        wrong = counts * (1 - np.eye(len(classes), dtype=int))
        pairs = (divmod(int(at), len(classes)) for at in smallest(-wrong.ravel(), _MOST_CLASSES))
        rows = [[classes[i], classes[j], str(wrong[i, j])] for i, j in pairs if wrong[i, j]]
        return Table("Commonest confusions", [["genre", "predicted", "tracks"], *rows], "half")
    rows = [[name, *map(str, row)] for name, row in zip(classes, counts, strict=True)]
    shades = (counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)).round(2).tolist()
    title = "Confusion, in tracks: a row for each true genre, and a column for each prediction"
    return Table(title, [["", *classes], *rows], "half" if len(classes) <= 13 else "wide", shades)


def _emotion(evaluation: Evaluation) -> list[Section]:
    return [
        Section(
            f"Emotion by {result.method}",
            items=[*_planes(result.predictions), *map(_curve, result.details["curves"][:5])],
        )
        for result in _methods(evaluation)
    ]


def _planes(tracks: list[dict[str, Any]]) -> list[Plot]:
    tracks = tracks[:: len(tracks) // 1000 + 1]
    means = np.array([[track[name] for name in COLUMNS] for track in tracks]).reshape(-1, 4).T
    names = [Path(track["path"]).name for track in tracks]

    def square(title: str, series: list[Series], x: str, y: str) -> Plot:
        return Plot(
            title, Axis.over(x, [-1, 1]), Axis.over(y, [-1, 1]), series, size="third", square=True
        )

    plane = [
        Series("rated", means[0], means[1], GREY, labels=names),
        Series("predicted", means[2], means[3], labels=names),
    ]
    figures = [square("Tracks on the valence-arousal plane", plane, "valence", "arousal")]
    for place, name in enumerate(["valence", "arousal"]):
        series = [
            Series("tracks", means[place], means[2 + place], place, labels=names),
            Series("agreement", [-1, 1], [-1, 1], GREY, dashed=True),
        ]
        figures.append(square(f"Predicted against rated {name}", series, "rated", "predicted"))
    return figures


def _curve(curve: dict[str, Any]) -> Plot:
    times, *values = np.array(curve["rows"]).T
    series = [
        Series(f"{name}{', rated' * rated}", times, values[place + 2 * (not rated)], place, rated)
        for place, name in enumerate(["valence", "arousal"])
        for rated in (False, True)
    ]
    x = Axis.of_time(times[0] - 0.5, times[-1])
    return Plot(Path(curve["path"]).name, x, Axis.over("", [-1, 1]), series)


def _similarity(evaluation: Evaluation) -> list[Section]:
    series, items = [], list[Item]()
    for place, result in enumerate(evaluation.results):
        values = np.array(result.details["precision_by_rank"], float)
        if np.isfinite(values).any():
            ranks, colour = np.arange(len(values)) + 1, _colour(evaluation, result)
            series.append(Series(result.title, ranks, values, colour, bool(place % 2)))
    if series:
        x, y = (
            Axis.over("neighbours (k)", series[0].x),
            Axis.over("share of the same genre", [0, 1]),
        )
        items.append(Plot("Precision at k, among other artists", x, y, series, size="wide"))

    def cells(track: dict[str, Any]) -> list[str]:
        return [Path(track["path"]).name, track["artist"] or "", track["genre"] or ""]

    for result in _methods(evaluation):
        for example in result.details["examples"][:2]:
            rows = [[f"{one['distance']:.3f}", *cells(one)] for one in example["neighbours"]]
            header = [["distance", "track", "artist", "genre"], ["query", *cells(example)]]
            items.append(Table(f"Neighbours by {result.method}", header + rows, "half"))
    return [Section("Similar tracks", items=items)]


def _methods(evaluation: Evaluation) -> list[Result]:
    return [result for result in evaluation.results if not result.baseline]


def _colour(evaluation: Evaluation, result: Result) -> int | str:
    return (
        GREY if result.baseline else [own.method for own in evaluation.results].index(result.method)
    )
