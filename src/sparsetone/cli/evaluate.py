"""``sparsetone evaluate``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from sparsetone.cli import options
from sparsetone.cli.messages import finish, progress, say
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
    model: Annotated[
        str | None, Option(metavar="FILE", help="Score this trained model as it is.")
    ] = None,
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
    predictions: Annotated[
        Path | None,
        Option(metavar="FILE.csv", help="Write each track's fold and out-of-fold answer."),
    ] = None,
    form: Annotated[options.Format, Option("--format")] = options.Format.table,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score methods, or a trained model, on the same held-out tracks beside a baseline."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.scores import write_evaluation, write_predictions
    from sparsetone.evaluation import run

    check_output(report, "page", data)
    check_output(predictions, "predictions", data)
    evaluation = run.evaluate(
        task,
        data,
        methods=method,
        settings=options.parse_settings(settings),
        model=model,
        reuse=reuse,
        folds=folds,
        split_by=split_by.value,
        protocol=protocol.value,
        from_tags=from_tags,
        whole=whole,
        random_state=seed,
        n_jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    for note in evaluation.notes:
        say(note)
    if predictions:
        write_predictions(evaluation, predictions)
        say(f"Wrote {predictions}")
    write_evaluation(evaluation, form)
    if report:
        from sparsetone.report.evaluation import write_evaluation_report

        write_evaluation_report([evaluation], report)
        say(f"Wrote {report}")
    finish(evaluation.n_failed)
