"""``sparsetone analyze``."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say
from sparsetone.errors import InputError

if TYPE_CHECKING:
    from sparsetone.pipeline.analysis import Analysis

_REPORT_TRACKS = 10
_FIELDS = "path seconds genre genre_probabilities valence arousal tags note error"


def analyze(
    paths: Annotated[list[str], Argument(help="Audio files or folders.")],
    model: options.Models = None,
    timeline: Annotated[
        bool, Option("--timeline", help="Give emotion every 500 ms; reads whole tracks.")
    ] = False,
    whole: options.Whole = False,
    form: Annotated[options.Format, Option("--format")] = options.Format.table,
    report: options.Report = None,
    jobs: options.Jobs = None,
) -> None:
    """Give each track's genre, emotion and tags."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.rows import write_rows
    from sparsetone.datasets.files import expand
    from sparsetone.models.files import by_task, read_model, starter
    from sparsetone.pipeline.analysis import analyse_all
    from sparsetone.tasks import TASKS
    from sparsetone.workers import Workers
    from sparsetone.workers.process import keep_freed_memory

    keep_freed_memory()
    models = by_task(map(read_model, model) if model else map(starter, TASKS))
    tracks = expand(paths)
    check_output(report, "page")
    if timeline and "emotion" not in models:
        raise InputError("--timeline needs an emotion model")
    if report and len(tracks) > _REPORT_TRACKS:
        raise InputError(
            f"--report shows at most {_REPORT_TRACKS} tracks, and {len(tracks):,} were given"
        )
    failed: list[Analysis] = []
    pictured: list[Analysis] = []

    def rows() -> Iterator[dict[str, Any]]:
        workers, timed = Workers(jobs, progress=progress), timeline or bool(report)
        for found in analyse_all(
            list(models.values()), tracks, workers, whole=whole, timeline=timed
        ):
            if found.error or found.note:
                say(f"{found.path}: {found.error or found.note}")
            if found.error:
                failed.append(found)
            if report:
                pictured.append(found)
            yield from _rows(found, form, timeline)

    write_rows(rows(), _columns(list(models), form, timeline), form)
    if report:
        from sparsetone.report.track import write_track_report

        write_track_report(pictured, list(models.values()), report)
        say(f"Wrote {report}")
    finish(len(failed))


def _rows(found: "Analysis", form: str, timeline: bool) -> list[dict[str, Any]]:
    """A timeline goes inside a JSON row, and otherwise takes a row for each block."""
    row = {name: getattr(found, name) for name in _FIELDS.split()}
    if not timeline or found.timeline is None:
        return [row]
    blocks = [{"time": t, "valence": v, "arousal": a} for t, v, a in found.timeline.tolist()]
    if form == "jsonl":
        return [{**row, "timeline": blocks}]
    return [{"path": found.path, **block} for block in blocks]


def _columns(tasks: list[str], form: str, timeline: bool) -> list[str]:
    if timeline:
        return ["path", "time", "valence", "arousal", "error"]
    genre = ["genre", "probability"] if form == "csv" else ["genre"]
    by_task = {"genre": genre, "emotion": ["valence", "arousal"], "similarity": ["tags"]}
    own = [column for task in by_task if task in tasks for column in by_task[task]]
    return ["path", *own, "error"]
