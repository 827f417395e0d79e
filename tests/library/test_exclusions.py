"""What a pattern to exclude means. The files here are empty, since no audio is read."""

import os
import shutil
from pathlib import Path

import pytest
from support import encode, song

import sparsetone as st
from sparsetone.library.exclusions import update_exclusions
from sparsetone.library.paths import Paths
from sparsetone.library.survey import survey_folders

FOLDERS = ["A", "E", "N", "P", "U", "[Unsorted]", "[EP]", "What?", "Whats", "X [Live]", "Talk/Old"]
FOLDERS = [name for name in FOLDERS if os.name != "nt" or "?" not in name]


@pytest.fixture
def left_out(tmp_path, monkeypatch):
    """Survey a folder with some options, and return the names of the folders that are left out."""
    for folder in FOLDERS:
        (tmp_path / "Music" / folder).mkdir(parents=True)
        (tmp_path / "Music" / folder / "a.flac").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))

    def left_out(*exclude, root="Music", include=()):
        roots = [os.path.abspath(root)]
        excluded = update_exclusions(library._store, roots, exclude, include, Paths())
        found = {Path(path).resolve() for path in survey_folders(roots, excluded).files}
        files = {name: (tmp_path / "Music" / name / "a.flac").resolve() for name in FOLDERS}
        return [name for name, path in files.items() if path.exists() and path not in found]

    with st.Library(tmp_path / "l.db") as library:
        yield left_out


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[Unsorted]", ["[Unsorted]"]),
        ("[unsorted]/*", ["[Unsorted]"]),
        ("[EP]", ["[EP]"]),
        ("*[EP]*", ["[EP]"]),
        ("*[Live]*", ["X [Live]"]),
        ("[Unused]", []),
        ("[A-N]", ["A", "E", "N"]),
        ("[NU]", ["N", "U"]),
        ("Music", []),
        pytest.param("What?", ["What?"], marks=pytest.mark.skipif(os.name == "nt", reason="no ?")),
    ],
)
def test_a_pattern_that_names_something_letter_for_letter_takes_only_that(
    pattern, expected, left_out
):
    assert left_out(pattern) == expected
    assert left_out() == expected


def test_a_pattern_does_not_widen_when_its_folder_is_deleted(left_out):
    left_out("[EP]")
    shutil.rmtree("Music/[EP]")
    assert left_out() == left_out("[EP]") == []


@pytest.mark.parametrize(
    "spelling",
    [
        "talk/old/",
        "Talk\\Old",
        "./Talk/Old",
        "Music/Talk/Old",
        "./Music/Talk/*",
        "Music/A/../Talk/Old",
        "~/Music/Talk/Old",
        "{}/Music/Talk/Old",
    ],
)
def test_any_spelling_of_a_folder_excludes_it_and_takes_it_back(spelling, left_out, tmp_path):
    spelling = spelling.format(tmp_path)
    assert left_out(spelling) == ["Talk/Old"]
    assert left_out(include=[spelling.replace("Old", "OLD")]) == []


@pytest.mark.usefixtures("symlinks")
def test_a_rule_holds_through_links(left_out, tmp_path):
    Path("link").symlink_to("Music")
    assert left_out(str(tmp_path / "link" / "A")) == ["A"]
    assert left_out(str(tmp_path / "Music" / "E"), root="link") == ["A", "E"]
    assert left_out("N", root="link") == left_out() == ["A", "E", "N"]
    Path("Music/shortcut").symlink_to("N")
    assert left_out() == ["A", "E", "N"]


def test_a_scan_says_whether_a_pattern_matches(run, tmp_path):
    encode(tmp_path / "Music" / "Talk" / "a.wav", song(seconds=2))
    options = "--exclude", "Talk", "--exclude", "Tlak", "--library", tmp_path / "l.db"
    lines = run("scan", tmp_path / "Music", *options).err.splitlines()
    assert "Leaving out Talk" in lines
    assert any(line.startswith("Nothing matches the excluded pattern Tlak") for line in lines)
