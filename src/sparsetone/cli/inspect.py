"""The command ``sparsetone inspect``."""

from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.console import say


def inspect(
    model: Annotated[
        str, Argument(help="A model file, or starter:genre, starter:emotion or starter:similarity.")
    ],
    report: options.Report = None,
) -> None:
    """Describe a model and, with --report, draw what it has learned.

    Examples:
        sparsetone inspect starter:genre --report model.html
    """
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.table import write_table
    from sparsetone.models.files import read_model
    from sparsetone.report.model import model_facts, write_model_report

    check_output(report, "page")
    trained = read_model(model)
    first_row, *other_rows = model_facts(trained)
    write_table(first_row, other_rows)
    if report:
        write_model_report(trained, model, report)
        say(f"Wrote {report}")
