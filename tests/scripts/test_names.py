"""Every script and benchmark loads, and the project's names that it uses still exist."""

import ast
import importlib
import inspect
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FILES = sorted([*ROOT.glob("scripts/*.py"), *ROOT.glob("benchmarks/*.py")])
SHARED_MODULES = {"common", "measuring", "songs", "starter_labels"}  # Imported, and never run.
PROJECT_MODULES = {"sparsetone", "manual", *(path.stem for path in FILES)}


def imported_names(tree):
    """The objects that a file imports from this project, also inside functions, by local name."""
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                if package in PROJECT_MODULES:
                    module = importlib.import_module(alias.name)
                    names[alias.asname or package] = (
                        module if alias.asname else sys.modules[package]
                    )
        elif isinstance(node, ast.ImportFrom) and node.module.partition(".")[0] in PROJECT_MODULES:
            for alias in node.names:
                module = __import__(node.module, fromlist=[alias.name])
                names[alias.asname or alias.name] = getattr(module, alias.name)
    return names


def resolve(node, names):
    """The object that an expression such as ``st.encode`` names, or None if it is not ours."""
    if isinstance(node, ast.Name):
        return names.get(node.id)
    if isinstance(node, ast.Attribute) and (owner := resolve(node.value, names)) is not None:
        return getattr(owner, node.attr)
    return None


def check_call(call, function):
    """Raise TypeError if the function does not take the arguments that are written in a call."""
    positional = [argument for argument in call.args if not isinstance(argument, ast.Starred)]
    keywords = {keyword.arg: None for keyword in call.keywords if keyword.arg}
    signature = inspect.signature(function)
    if len(positional) + len(keywords) == len(call.args) + len(call.keywords):
        signature.bind(*positional, **keywords)
    else:  # The call also has *args or **kwargs, which may hold the rest.
        signature.bind_partial(*positional, **keywords)


def check_source(source):
    tree = ast.parse(source)
    names = imported_names(tree)
    for node in ast.walk(tree):
        resolve(node, names)
        function = resolve(node.func, names) if isinstance(node, ast.Call) else None
        if function and not inspect.isbuiltin(function):
            check_call(node, function)
    return names


@pytest.mark.usefixtures("load")
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_names_and_arguments_that_a_file_uses_exist(path):
    assert check_source(path.read_text("utf-8"))


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ("def f():\n    from sparsetone.arrays import gone", AttributeError),
        ("def f():\n    import sparsetone.gone", ImportError),
        ("import sparsetone as st\ndef f():\n    st.Library.gone", AttributeError),
        ("from sparsetone.workers import Workers\ndef f():\n    Workers(gone=1)", TypeError),
        ("from sparsetone.threads import count_jobs\ndef f():\n    count_jobs()", TypeError),
    ],
)
def test_the_check_notices_what_has_gone(source, error):
    with pytest.raises(error):
        check_source(source)


@pytest.mark.usefixtures("load")
@pytest.mark.parametrize(
    "path", [path for path in FILES if path.stem not in SHARED_MODULES], ids=lambda path: path.name
)
def test_help_gives_the_description(path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [str(path), "--help"])
    with pytest.raises(SystemExit) as stop:
        runpy.run_path(str(path), run_name="__main__")
    description = ast.get_docstring(ast.parse(path.read_text("utf-8")))
    assert stop.value.code == 0
    assert description.splitlines()[0] in capsys.readouterr().out
