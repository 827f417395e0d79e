"""The page of ``evaluate --report``."""

from pathlib import Path
from typing import Any

import numpy as np

from sparsetone.evaluation.emotion import COLUMNS
from sparsetone.evaluation.records import Evaluation, Result, spoken
from sparsetone.report.figures import (
    COLOURS,
    GREY,
    axis,
    bars,
    heatmap,
    label,
    line,
    named_axis,
    plot,
)
from sparsetone.report.page import Figure, Section, Table, write_page
from sparsetone.text import as_pairs

_HEADLINES = {
    "genre": {"accuracy": "higher", "balanced_accuracy": "higher"},
    "emotion": {"valence_rmse": "lower", "arousal_rmse": "lower"},
    "similarity": {"spearman": "higher", "precision_at_5": "higher"},
}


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
    items: list[Figure | Table] = []
    for name, better in _HEADLINES[evaluation.task].items():
        results = [result for result in evaluation.results if result.scores[name].value is not None]
        scores = [result.scores[name] for result in results]
        if results:
            figure = bars(
                f"{spoken(name)[0].upper()}{spoken(name)[1:]} ({better} is better)",
                [result.title for result in results],
                np.array([score.value for score in scores], float),
                "with 95% intervals",
                colours=[_colour(evaluation, result) for result in results],
                intervals=np.array([(score.low, score.high) for score in scores], float),
            )
            items.append(figure)
    items.append(Table("All scores", evaluation.table()))
    return Section(evaluation.task.capitalize(), [evaluation.summary, *evaluation.notes], items)


def _repeat(evaluation: Evaluation) -> Section:
    rows = [
        [
            result.method,
            as_pairs(result.settings),
            "; ".join(filter(None, map(as_pairs, result.details["chosen"]))),
        ]
        for result in _methods(evaluation)
    ]
    text = [
        f"Data: {', '.join(evaluation.sources)}.",
        f"Split: {evaluation.split}. Seed: {evaluation.seed}.",
    ]
    table = Table("Settings", [["method", "given", "chosen inside each fold"], *rows])
    return Section(f"To repeat the {evaluation.task} run", text, [table])


def _genre(evaluation: Evaluation) -> list[Section]:
    sections = []
    for result in _methods(evaluation):
        classes, counts = result.details["classes"], np.array(result.details["confusion"])
        trace = heatmap(
            counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), "share of the true genre"
        )
        trace |= {"zmax": 1, "text": counts.tolist(), "hoverinfo": "text"}
        if len(classes) <= 20:
            trace["texttemplate"] = "%{text}"
        x, y = (
            named_axis("predicted genre", classes),
            named_axis("true genre", classes, autorange="reversed"),
        )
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
        items: list[Figure | Table] = [
            plot("Confusion, in tracks", [trace], x, y, height=max(380, 130 + 18 * len(classes)))
        ]
        if mistakes:
            items.append(
                Table(
                    "Most confident mistakes",
                    [["track", "genre", "predicted", "sure"], *mistakes],
                    "half",
                )
            )
        sections.append(
            Section(f"Genre by {result.method}", [] if mistakes else ["No mistakes."], items)
        )
    return sections


def _emotion(evaluation: Evaluation) -> list[Section]:
    return [
        Section(
            f"Emotion by {result.method}",
            items=[*_planes(result.predictions), *map(_curve, result.details["curves"][:5])],
        )
        for result in _methods(evaluation)
    ]


def _planes(tracks: list[dict[str, Any]]) -> list[Figure]:
    tracks = tracks[:: len(tracks) // 2000 + 1]
    means = np.array([[track[name] for name in COLUMNS] for track in tracks]).reshape(-1, 4)
    names = [label(Path(track["path"]).name) for track in tracks]

    def dots(name: str, x: int, y: int, colour: str, symbol: str) -> dict[str, Any]:
        marker = {"color": colour, "symbol": symbol, "size": 6, "opacity": 0.7}
        trace = line(name, means[:, x], means[:, y], colour)
        return trace | {"mode": "markers", "marker": marker, "text": names}

    def square(title: str, traces: list[dict[str, Any]], x: str, y: str) -> Figure:
        span: dict[str, Any] = {"range": [-1.05, 1.05], "zeroline": True, "constrain": "domain"}
        return plot(title, traces, axis(x, **span), axis(y, scaleanchor="x", **span), height=440)

    plane = [
        dots("rated", 0, 1, GREY, "circle-open"),
        dots("predicted", 2, 3, COLOURS[0], "circle"),
    ]
    figures = [square("Tracks on the valence-arousal plane", plane, "valence", "arousal")]
    for place, name in enumerate(["valence", "arousal"]):
        traces = [
            dots("tracks", place, 2 + place, COLOURS[place], "circle"),
            line("agreement", [-1, 1], [-1, 1], GREY, "dot"),
        ]
        figures.append(square(f"Predicted against rated {name}", traces, "rated", "predicted"))
    return figures


def _curve(curve: dict[str, Any]) -> Figure:
    rows, traces = np.array(curve["rows"]), []
    for place, name in enumerate(["valence", "arousal"]):
        traces.append(
            line(f"{name}, rated", rows[:, 0], rows[:, 1 + place], COLOURS[place], "dot")
            | {"showlegend": False}
        )
        traces.append(line(name, rows[:, 0], rows[:, 3 + place], COLOURS[place]))
    return plot(
        f"{Path(curve['path']).name}: predicted, and rated (dotted)",
        traces,
        axis("time (s)"),
        axis("value", range=[-1, 1], zeroline=True),
    )


def _similarity(evaluation: Evaluation) -> list[Section]:
    dashes, traces = ["solid", "dash", "dashdot", "dot"], []
    for place, result in enumerate(evaluation.results):
        values = np.array(result.details["precision_by_rank"], float)
        if np.isfinite(values).any():
            traces.append(
                line(
                    result.title,
                    np.arange(len(values)) + 1,
                    values,
                    _colour(evaluation, result),
                    dashes[place % 4],
                )
            )
    items: list[Figure | Table] = []
    if traces:
        y = axis("share of the same genre", range=[0, 1.02])
        items.append(
            plot("Precision at k, among other artists", traces, axis("neighbours (k)"), y, "wide")
        )

    def cells(track: dict[str, Any]) -> list[str]:
        return [Path(track["path"]).name, track["artist"] or "", track["genre"]]

    for result in _methods(evaluation):
        for example in result.details["examples"][:2]:
            rows = [[f"{one['distance']:.3f}", *cells(one)] for one in example["neighbours"]]
            header = [["distance", "track", "artist", "genre"], ["query", *cells(example)]]
            items.append(Table(f"Neighbours by {result.method}", header + rows, "half"))
    return [Section("Similar tracks", items=items)]


def _methods(evaluation: Evaluation) -> list[Result]:
    return [result for result in evaluation.results if not result.baseline]


def _colour(evaluation: Evaluation, result: Result) -> str:
    names = [one.method for one in evaluation.results]
    return GREY if result.baseline else COLOURS[names.index(result.method) % len(COLOURS)]
