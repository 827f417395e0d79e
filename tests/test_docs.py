"""The manual's examples run, and its links and table of settings are true."""

import csv
import doctest
import inspect
import re
import shlex
import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from support import encode, song

import sparsetone as st
from sparsetone.audio.resampling import resample
from sparsetone.audio.synthesis import STYLES
from sparsetone.models.registry import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OUTPUT_OPTIONS = ("-o", "--report", "--predictions")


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


@pytest.fixture
def tracks_for_recipes(home):
    """Tracks with the lengths and moods that the recipes ask for, and a song in two formats."""
    for playlists in "Music/Playlists", ".mpd/playlists":
        Path(playlists).mkdir(parents=True)
    slow_techno = resample(song("techno", 0, 8), 14_000, 22_050)
    encode(Path("Music/calm and cheerful.flac"), np.tile(slow_techno, 8), "flac")
    fast_mix = resample(song("techno", 1, 8) + song("metal", 1, 8) / 2, 28_000, 22_050)
    encode(Path("Music/lively.flac"), fast_mix / 2, "flac")
    encode(Path("Music/lively.mp3"), fast_mix / 2, "libmp3lame")


def check_written(path):
    """A playlist or a table must name a track, and any other file must have content."""
    assert path.stat().st_size > 0
    if path.suffix in (".m3u", ".m3u8"):
        assert [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    elif path.suffix == ".csv":
        assert list(csv.DictReader(path.read_text("utf-8").splitlines()))


def check_command(example, run):
    """Run a command, which must succeed and give a result that is not empty."""
    command, *arguments = shlex.split(example.replace("~/", ""))[1:]
    outputs = [Path(value) for option, value in pairwise(arguments) if option in OUTPUT_OPTIONS]
    prints_tracks = command in ("list", "similar") and not outputs
    if prints_tracks:  # A table has a heading even when it is empty.
        arguments += ["--format", "jsonl"]
    ran = run(command, *arguments)
    assert ran.status == 0, f"{example}: {ran.err}"
    assert outputs or (ran.out + ran.err).strip(), example
    if prints_tracks:
        assert ran.rows, f"{example}: {ran.err}"
    for path in outputs:
        check_written(path)


def check_python(example, capsys):
    """Run a block, whose variables, printed text and playlists must not be empty."""
    capsys.readouterr()
    variables = {}
    exec(example, variables)
    for name, value in variables.items():
        if isinstance(value, list | dict | np.ndarray):
            assert len(value) > 0, f"{name} is empty in:\n{example}"
    if "print(" in example:
        assert capsys.readouterr().out.strip(), example
    for playlist in Path().glob("*.m3u*"):
        check_written(playlist)


@pytest.mark.usefixtures("tracks_for_recipes")
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(examples_in(page)) and page.stem != "recipes"],
    ids=lambda page: page.name,
)
def test_examples_run_and_give_results(page, run, capsys):
    for example in examples_in(page):
        if example.startswith("sparsetone "):
            check_command(example, run)
        else:
            check_python(example, capsys)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = name or page.name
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
        assert {part for part in vars(public) if re.fullmatch("[a-z].*_", part)} <= listed
    test = doctest.DocTestParser().get_doctest(
        text, {"st": st, "np": np, "Path": Path}, name, "", 0
    )
    failed, attempted = doctest.DocTestRunner().run(test)
    assert (failed, attempted > 0) == (0, True)
