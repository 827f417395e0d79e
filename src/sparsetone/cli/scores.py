"""Printing an evaluation."""

from sparsetone.cli.rows import Row, write_rows, write_table
from sparsetone.evaluation.records import Evaluation, Result


def write_evaluation(evaluation: Evaluation, form: str, *, brief: bool = False) -> None:
    """A table has a column for each method; CSV and JSON Lines have a row."""
    if form != "table":
        rows = [_row(evaluation, result) for result in evaluation.results]
        write_rows(
            rows,
            [name for name, value in rows[0].items() if not isinstance(value, dict | list)],
            form,
        )
        return
    print(f"{evaluation.task.capitalize()}: {evaluation.summary}\n")
    header, *body = evaluation.table()
    write_table(header, body[:3] if brief else body)
    for result in evaluation.results:
        if "confusion" in result.details and not result.baseline and not brief:
            classes, counts = result.details["classes"], result.details["confusion"]
            print(f"\nConfusion of {result.method} (rows: true genre; columns: predicted)")
            write_table(
                ["", *classes],
                [[name, *map(str, row)] for name, row in zip(classes, counts, strict=True)],
            )


def _row(evaluation: Evaluation, result: Result) -> Row:
    row: Row = {"task": evaluation.task, "method": result.method, "baseline": result.baseline}
    for name, score in result.scores.items():
        row |= {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}
    row |= {f"fold_{number}": value for number, value in enumerate(result.folds, 1)}
    run = {
        name: getattr(evaluation, name)
        for name in ("split", "seed", "n_tracks", "n_tested", "sources", "notes")
    }
    details = {name: getattr(result, name) for name in ("folds", "seconds", "settings")}
    return (
        row
        | details
        | run
        | {
            name: result.details[name]
            for name in ("classes", "confusion", "chosen")
            if name in result.details
        }
    )
