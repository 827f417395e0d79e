"""``sparsetone inspect``."""

from typing import Annotated

from typer import Argument

from sparsetone.cli import options
from sparsetone.cli.messages import say


def inspect(
    model: Annotated[
        str, Argument(help="A model file, or starter:genre, starter:emotion or starter:similarity.")
    ],
    report: options.Report = None,
) -> None:
    """Show what a model is, and with --report what it has learned."""
    from sparsetone.cli.outputs import check_output
    from sparsetone.cli.table import write_table
    from sparsetone.models.files import read_model
    from sparsetone.report.model import model_facts, write_model_report

    check_output(report, "page")
    trained = read_model(model)
    first, *rest = model_facts(trained)
    write_table(first, rest)
    if report:
        write_model_report(trained, model, report)
        say(f"Wrote {report}")
