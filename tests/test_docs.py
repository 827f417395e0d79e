"""The manual's examples run, and its links and table of settings are true."""

import doctest
import inspect
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.audio.synthesis import STYLES
from sparsetone.models.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples_in(page):
    """Python blocks and ``sparsetone`` lines, less those that need real data or a cluster."""
    for language, block in re.findall(
        r"```(python|sh)\n(.*?)```", page.read_text("utf-8"), re.DOTALL
    ):
        if language == "python":
            yield block
        else:
            yield from re.findall(
                r"^sparsetone (?!demo|.*DATA|.*--scheduler)[^>#\n]*", block, re.MULTILINE
            )


@pytest.fixture
def home(labels, tmp_path, monkeypatch):
    """The files that examples name."""
    monkeypatch.chdir(shutil.copytree(labels.parent, tmp_path / "home"))
    monkeypatch.setenv("SPARSETONE_LIBRARY", "library.db")
    shutil.copytree(labels.parent, "my-genres")
    shutil.copy(labels, "labels.csv")
    encode(Path("song.mp3"), song(number=5), "libmp3lame")
    for style in STYLES:
        for n in (1, 2):
            tags = {"genre": style, "album": "First Light" if style == "folk" else style}
            encode(Path(f"Music/{style} {n}.flac"), song(style, n, 2), "flac", tags=tags)


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(examples_in(page)) and page.stem != "recipes"],
    ids=lambda page: page.name,
)
def test_examples_run(page, run):
    for example in examples_in(page):
        if example.startswith("sparsetone "):
            ran = run(*shlex.split(example.replace("~/", ""))[1:])
            # The recipes ask for longer tracks and other moods than these few may have.
            assert ran.status == 0 or "No track matches" in ran.err, f"{example}: {ran.err}"
        else:
            exec(example, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            assert (
                f"# {anchor.replace('-', ' ')}\n"
                in (page.parent / target).read_text("utf-8").lower()
            )


def test_every_setting_is_listed_with_its_default():
    listed = set(
        re.findall(r"`(\w+=[\w.]+)`", (ROOT / "docs/reference.md").read_text("utf-8").lower())
    )
    for kind in (kind for kinds in METHODS.values() for kind in kinds):
        for name, value in vars(kind()).items():
            spelled = "auto" if value is None else str(value).removesuffix(".0")
            assert f"{name}={spelled}".lower() in listed


@pytest.mark.usefixtures("home")
@pytest.mark.parametrize("name", st.__all__)
def test_a_public_name_documents_all_its_parts_with_an_example_that_runs(name):
    public, text = getattr(st, name), inspect.getdoc(getattr(st, name))
    listed = {
        word
        for names in re.findall(r"^(\w+(?:, \w+)*)(?: : .*)?$", text, re.MULTILINE)
        for word in names.split(", ")
    }
    if not (isinstance(public, type) and issubclass(public, Exception)):
        assert set(inspect.signature(public).parameters) <= listed
        assert {own for own in vars(public) if re.fullmatch("[a-z].*_", own)} <= listed
    test = doctest.DocTestParser().get_doctest(
        text, {"st": st, "np": np, "Path": Path}, name, "", 0
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)
