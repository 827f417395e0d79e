"""Turning a function into a command, with groups of options and with help that has examples."""

import inspect
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, get_args

import typer
from typer.core import TyperCommand

Command = Callable[..., None]


@dataclass(frozen=True)
class OptionGroup:
    """Marks a command's parameter that stands for several options.

    ``build`` makes the parameter's value. Its own parameters are the options, and
    ``more_options`` returns any further ones, which it receives as keywords.
    """

    build: Callable[..., Any]
    more_options: Callable[[], list[inspect.Parameter]] = list

    def options(self) -> list[inspect.Parameter]:
        parameters = inspect.signature(self.build).parameters.values()
        named = [option for option in parameters if option.kind != option.VAR_KEYWORD]
        return named + self.more_options()


def finish(failures: int) -> None:
    """End the command. The exit status is 1 if any track failed."""
    raise typer.Exit(1 if failures else 0)


class _CommandWithHeadings(TyperCommand):
    """A command whose help groups options under headings. Typer does that only in Rich's boxes."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": []}
        for parameter in self.get_params(ctx):
            heading = getattr(parameter, "rich_help_panel", None) or "Options"
            if parameter.param_type_name == "argument":
                heading = "Arguments"
            if record := parameter.get_help_record(ctx):
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        formatter.write(f"\nExamples:\n{textwrap.indent(self.epilog or '', '  ')}\n")


def add_command(app: typer.Typer, name: str, command: Command) -> None:
    """Add a command. Its docstring has a summary, any further text, and then ``Examples:``."""
    description, _, examples = inspect.cleandoc(command.__doc__ or "").partition("Examples:")
    summary = " ".join(description.partition("\n\n")[0].split())
    app.command(
        name,
        cls=_CommandWithHeadings,
        help=description.strip(),
        short_help=summary,
        epilog=textwrap.dedent(examples).strip(),
    )(_with_groups_expanded(command))


def _with_groups_expanded(command: Command) -> Command:
    """A function that takes each option of a command's groups as a parameter, as Typer needs."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, OptionGroup] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        marks = [mark for mark in get_args(parameter.annotation) if isinstance(mark, OptionGroup)]
        if marks:
            groups[name] = marks[0]
            parameters += marks[0].options()
        else:
            parameters.append(parameter)

    def expanded(**values: Any) -> None:
        for name, group in groups.items():
            group_values = {option.name: values.pop(option.name) for option in group.options()}
            values[name] = group.build(**group_values)
        command(**values)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    expanded.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return expanded
