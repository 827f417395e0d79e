"""The command ``sparsetone evaluate``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from sparsetone.cli import options
from sparsetone.cli.commands import finish
from sparsetone.cli.options import Heading, option
from sparsetone.console import progress, say


class SplitBy(StrEnum):
    artist = "artist"
    track = "track"


class Protocol(StrEnum):
    held_out = "held-out"
    thesis_table_2 = "thesis-table-2"


def evaluate(
    task: options.TaskName,
    data: options.Data,
    method: Annotated[
        list[str] | None,
        option(
            Heading.METHOD,
            metavar="NAME",
            help="A method to score. May be repeated. [default: multiscale]",
        ),
    ] = None,
    settings: options.Settings = None,
    model: Annotated[
        str | None,
        option(
            Heading.METHOD,
            metavar="FILE",
            help="Score this trained model, without training it again.",
        ),
    ] = None,
    folds: Annotated[
        int,
        option(
            Heading.FOLDS,
            metavar="N",
            help="The number of folds, unless the data has a split column.",
        ),
    ] = 5,
    split_by: Annotated[
        SplitBy, option(Heading.FOLDS, help="With 'artist', each artist's tracks stay in one fold.")
    ] = SplitBy.artist,
    protocol: Annotated[
        Protocol,
        option(
            Heading.FOLDS, help="thesis-table-2 also learns the dictionary from the test tracks."
        ),
    ] = Protocol.held_out,
    reuse: options.Reuse = None,
    from_tags: options.FromTags = False,
    whole: options.Whole = False,
    report: options.Report = None,
    predictions: Annotated[
        Path | None,
        option(
            Heading.OUTPUT,
            metavar="FILE.csv",
            help="Write each track's fold and out-of-fold prediction.",
        ),
    ] = None,
    form: options.OutputFormat = options.Format.table,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Score methods, or a trained model, on held-out tracks beside a baseline.

    Examples:
        sparsetone evaluate genre labels.csv --method multiscale --method mfcc
        sparsetone evaluate emotion ratings.csv --model starter:emotion --report scores.html
    """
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
