"""Printing an evaluation."""

from pathlib import Path

from sparsetone.cli.outputs import printing_to
from sparsetone.cli.rows import OutputRow, write_rows
from sparsetone.cli.table import write_table
from sparsetone.evaluation.records import Evaluation, Result

_BRIEF_ROWS = 3


def write_evaluation(evaluation: Evaluation, form: str, *, brief: bool = False) -> None:
    """Print the scores. A table has a column for each method; CSV and JSON Lines have a row."""
    if form != "table":
        rows = [_row(evaluation, result) for result in evaluation.results]
        write_rows(rows, _columns(rows), form)
        return
    print(f"{evaluation.task.capitalize()}: {evaluation.verdict}\n{evaluation.summary}\n")
    header, *body = evaluation.table()
    write_table(header, body[:_BRIEF_ROWS] if brief else body)
    for result in evaluation.results:
        if "confusion" in result.details and not result.baseline and not brief:
            _write_confusion_matrix(result)


def _write_confusion_matrix(result: Result) -> None:
    classes, counts = result.details["classes"], result.details["confusion"]
    print(f"\nConfusion of {result.method} (rows: true genre; columns: predicted)")
    body = [[name, *map(str, row)] for name, row in zip(classes, counts, strict=True)]
    write_table(["", *classes], body)


def _columns(rows: list[OutputRow]) -> list[str]:
    """The names of all the values that fit in one cell, in the order in which they appear."""
    names = (
        name for row in rows for name, value in row.items() if not isinstance(value, dict | list)
    )
    return list(dict.fromkeys(names))


def _row(evaluation: Evaluation, result: Result) -> OutputRow:
    row: OutputRow = {"task": evaluation.task, "method": result.method, "baseline": result.baseline}
    for name, score in result.scores.items():
        row |= {name: score.value, f"{name}_low": score.low, f"{name}_high": score.high}
    row |= {f"fold_{number}": value for number, value in enumerate(result.folds, 1)}
    for name, gap in evaluation.differences.get(result.method, {}).items():
        row |= {f"{name}_gap": gap.value, f"{name}_gap_low": gap.low, f"{name}_gap_high": gap.high}
    row |= {name: getattr(result, name) for name in ("folds", "seconds", "settings")}
    row |= {
        "n_tracks": len(evaluation.paths),
        "n_tested": sum(len(fold.test) for fold in evaluation.folds),
    }
    row |= {name: getattr(evaluation, name) for name in ("split", "seed", "sources", "notes")}
    details = "classes", "confusion", "chosen", "auc_by_tag"
    return row | {name: result.details[name] for name in details if name in result.details}


def write_predictions(evaluation: Evaluation, path: Path) -> None:
    """Write each track's out-of-fold prediction as CSV."""
    rows = evaluation.predictions
    with printing_to(path):
        write_rows(rows, list(dict.fromkeys(name for row in rows for name in row)), "csv")
