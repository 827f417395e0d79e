"""The command ``sparsetone analyze``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from sparsetone.cli import options
from sparsetone.cli.commands import finish
from sparsetone.cli.options import Heading, option
from sparsetone.console import progress, say
from sparsetone.errors import InputError
from sparsetone.tasks import Task

if TYPE_CHECKING:
    from sparsetone.pipeline.analysis import Analysis

_MAX_REPORT_TRACKS = 10
_ROW_VALUES = "path seconds genre genre_probabilities valence arousal tags note error"
_TAGS_SHOWN = 3
_SHOW_SECOND_GENRE_BELOW = 0.6  # The probability of the first genre
_SHOW_THIRD_GENRE_FROM = 0.1  # The probability of the third genre


def analyze(
    paths: Annotated[list[str], Argument(help="Audio files or folders.")],
    model: options.Models = None,
    timeline: Annotated[
        bool,
        option(
            Heading.ANALYSIS,
            "--timeline",
            help="Give the emotion of every 500 ms. This reads whole tracks.",
        ),
    ] = False,
    whole: options.Whole = False,
    form: options.OutputFormat = options.Format.table,
    report: options.Report = None,
    jobs: options.Jobs = None,
) -> None:
    """Predict each track's genre, emotion and tags.

    Examples:
        sparsetone analyze song.mp3 --report song.html
        sparsetone analyze Music --format csv
    """
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.rows import write_rows
    from sparsetone.datasets.files import expand
    from sparsetone.models.files import by_task, read_model, starter
    from sparsetone.pipeline.analysis import analyse_all
    from sparsetone.workers import Workers
    from sparsetone.workers.process import keep_freed_memory

    keep_freed_memory()
    models = by_task(map(read_model, model) if model else map(starter, Task))
    tracks = expand(paths)
    check_output(report, "page")
    if timeline and Task.emotion not in models:
        raise InputError("--timeline needs an emotion model")
    if report and len(tracks) > _MAX_REPORT_TRACKS:
        raise InputError(
            f"--report shows at most {_MAX_REPORT_TRACKS} tracks, and {len(tracks):,} were given"
        )
    analyses = analyse_all(
        list(models.values()),
        tracks,
        Workers(jobs, progress=progress),
        whole=whole,
        timeline=timeline or report is not None,
    )
    failures: list[Analysis] = []
    for_report: list[Analysis] = []

    def rows() -> Iterator[dict[str, Any]]:
        for analysis in analyses:
            if analysis.error or analysis.note:
                say(f"{analysis.path}: {analysis.error or analysis.note}")
            if analysis.error:
                failures.append(analysis)
            if report:
                for_report.append(analysis)
            yield from _rows(analysis, form, timeline)

    write_rows(rows(), _columns(list(models), form, timeline), form)
    if report:
        from sparsetone.report.track import write_track_report

        write_track_report(for_report, list(models.values()), report)
        say(f"Wrote {report}")
    finish(len(failures))


def genre_cell(probabilities: dict[str, float]) -> str:
    """The likeliest genre. If it is doubtful, one or two runners-up follow it."""
    ranked = list(probabilities.items())
    shown = ranked[:1]
    if max(probabilities.values()) < _SHOW_SECOND_GENRE_BELOW:
        shown = ranked[:2] + [(name, p) for name, p in ranked[2:3] if p >= _SHOW_THIRD_GENRE_FROM]
    return ", ".join(f"{name} {probability:.0%}" for name, probability in shown)


def _rows(analysis: "Analysis", form: str, timeline: bool) -> list[dict[str, Any]]:
    """The rows of one track. A timeline is part of a JSON row, or else has a row for each block."""
    row = {name: getattr(analysis, name) for name in _ROW_VALUES.split()}
    if timeline and analysis.timeline is not None:
        blocks = [
            {"time": time, "valence": valence, "arousal": arousal}
            for time, valence, arousal in analysis.timeline.tolist()
        ]
        if form == "jsonl":
            return [row | {"timeline": blocks}]
        return [{"path": analysis.path, **block} for block in blocks]
    if form != "jsonl":
        weights = analysis.tags or {}
        top_tags = sorted(weights, key=weights.__getitem__, reverse=True)[:_TAGS_SHOWN]
        row |= {"probability": analysis.probability, "tags": "; ".join(top_tags)}
    if form == "table" and analysis.genre_probabilities:
        row["genre"] = genre_cell(analysis.genre_probabilities)
    return [row]


def _columns(tasks: list[Task], form: str, timeline: bool) -> list[str]:
    if timeline:
        return ["path", "time", "valence", "arousal", "error"]
    columns = ["path"]
    if Task.genre in tasks:
        columns += ["genre", "probability"] if form == "csv" else ["genre"]
    if Task.emotion in tasks:
        columns += ["valence", "arousal"]
    if Task.similarity in tasks:
        columns.append("tags")
    return [*columns, "error"]
