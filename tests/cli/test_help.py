"""The help texts."""

import inspect
import re
import shlex

import pytest
import typer

from sparsetone.cli import COMMANDS, build_app


def test_every_commands_summary_is_shown_in_full(run):
    shown = " ".join(run("--help").out.split())
    for name, command in COMMANDS.items():
        summary = inspect.getdoc(command).partition("\n\n")[0]
        assert f"{name} {summary}" in shown


@pytest.mark.parametrize("name", COMMANDS)
def test_a_commands_help_has_examples_that_it_accepts(name, run):
    text = run(name, "--help").out
    examples = text.partition("\nExamples:\n")[2].splitlines()
    assert examples
    command = typer.main.get_command(build_app()).commands[name]
    for example in examples:
        program, example_name, *arguments = shlex.split(example)
        assert (program, example_name) == ("sparsetone", name)
        command.make_context(name, arguments)  # It raises an error for an unknown option.


def test_options_are_grouped_under_headings(run):
    sections = re.findall(r"^(\w+):\n((?: .*\n)+)", run("list", "--help").out, re.MULTILINE)
    options = {heading: re.findall(r"^  (-\S+?),? ", text, re.M) for heading, text in sections}
    assert options["Limits"] == ["-k", "--minutes", "--per-artist"]
    assert options["Order"] == ["--sort", "--shuffle", "--seed"]
    assert {"--genre", "--valence"} < set(options["Filters"])
    assert options["Options"] == ["--library", "--help"]
