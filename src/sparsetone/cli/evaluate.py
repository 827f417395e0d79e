"""``sparsetone evaluate``."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say, say_left_out
from sparsetone.tasks import Task


class Protocol(StrEnum):
    held_out = "held-out"
    thesis_table_2 = "thesis-table-2"


def evaluate(
    task: Task,
    data: options.Data,
    method: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A method; may be repeated. [default: multiscale]"),
    ] = None,
    settings: options.Settings = None,
    folds: Annotated[
        int, Option(metavar="N", help="Folds, unless the data has a split column.")
    ] = 5,
    split_by: Annotated[
        options.SplitBy, Option(help="What folds keep whole.")
    ] = options.SplitBy.artist,
    protocol: Annotated[
        Protocol, Option(help="thesis-table-2 lets the dictionary hear the test tracks.")
    ] = Protocol.held_out,
    reuse: options.Reuse = None,
    from_tags: options.FromTags = False,
    whole: options.Whole = False,
    report: options.Report = None,
    form: Annotated[options.Format, Option("--format")] = options.Format.table,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score methods on the same held-out tracks, beside a baseline."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.scores import write_evaluation
    from sparsetone.evaluation import run
    from sparsetone.models.files import as_model
    from sparsetone.models.registry import configure_methods
    from sparsetone.pipeline.tracks import read_dataset
    from sparsetone.workers import Workers

    workers = Workers(jobs, scheduler, progress)
    reused = None if reuse is None else as_model(reuse, task)
    methods = configure_methods(
        task, method or ["multiscale"], options.parse_settings(settings), reused
    )
    check_output(report, "page", data)
    dataset = read_dataset(data, task, workers, from_tags=from_tags)
    say_left_out(dataset)
    evaluation = run.evaluate(
        task.value,
        dataset,
        methods,
        workers,
        reuse=reused,
        n_folds=folds,
        seed=seed,
        by_artist=split_by == "artist",
        whole=whole,
        dictionary_on_all_tracks=protocol == Protocol.thesis_table_2,
    )
    for note in evaluation.notes[len(dataset.notes) + len(dataset.failures) :]:
        say(note)
    write_evaluation(evaluation, form)
    if report:
        from sparsetone.report.evaluation import write_evaluation_report

        write_evaluation_report([evaluation], report)
        say(f"Wrote {report}")
    finish(evaluation.n_failed)
