"""``sparsetone analyze``."""

from collections.abc import Iterator
from typing import Annotated, Any

from typer import Argument, Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say
from sparsetone.errors import InputError

_REPORT_TRACKS = 10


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
    from sparsetone.cli.files import check_output
    from sparsetone.cli.rows import write_rows
    from sparsetone.datasets.files import expand
    from sparsetone.tasks.analysis import analyse_all
    from sparsetone.tasks.model import Analysis
    from sparsetone.tasks.model_files import TASKS, by_task, read_model, starter
    from sparsetone.workers import Workers

    models = by_task(map(read_model, model) if model else map(starter, TASKS))
    tracks = expand(paths)
    check_output(report, [*tracks, *(model or [])])
    if timeline and "emotion" not in models:
        raise InputError("--timeline needs an emotion model")
    if report and len(tracks) > _REPORT_TRACKS:
        raise InputError(
            f"--report shows at most {_REPORT_TRACKS} tracks, and {len(tracks):,} were given"
        )
    failed: list[Analysis] = []
    pictured: list[Analysis] = []

    def rows() -> Iterator[dict[str, Any]]:
        workers, everything = Workers(jobs, progress=progress), whole or timeline or bool(report)
        for found in analyse_all(list(models.values()), tracks, workers, whole=everything):
            if found.error or found.note:
                say(f"{found.path}: {found.error or found.note}")
            if found.error or report:
                (failed if found.error else pictured).append(found)
            row = {
                name: value for name, value in vars(found).items() if not hasattr(value, "shape")
            }
            if not timeline or found.timeline is None:
                yield row
                continue
            blocks = [
                dict(zip(("time", "valence", "arousal"), block, strict=True))
                for block in found.timeline.tolist()
            ]
            if form == "jsonl":
                yield {**row, "timeline": blocks}
            else:
                yield from ({"path": found.path, **block} for block in blocks)

    write_rows(rows(), _columns(list(models), form, timeline), form)
    if report and pictured:
        from sparsetone.report.track import write_track_report

        write_track_report(pictured, list(models.values()), report)
        say(f"Wrote {report}")
    finish(len(failed))


def _columns(tasks: list[str], form: str, timeline: bool) -> list[str]:
    if timeline:
        return ["path", "time", "valence", "arousal", "error"]
    genre = ["genre", "probability"] if form == "csv" else ["genre"]
    by_task = {"genre": genre, "emotion": ["valence", "arousal"], "similarity": ["tags"]}
    return [
        "path",
        *(column for task in by_task if task in tasks for column in by_task[task]),
        "error",
    ]
