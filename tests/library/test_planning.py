"""What a scan plans to do. The library's rows are made up, and the files are empty."""

import os
from dataclasses import replace

import pytest

import sparsetone as st
from sparsetone.audio.tags import FileTags
from sparsetone.library import fields
from sparsetone.library.cue import CueTrack
from sparsetone.library.inventory import Inventory
from sparsetone.library.paths import Paths
from sparsetone.library.planning import Reason, plan
from sparsetone.library.stamps import Stamp
from sparsetone.library.store import Goal
from sparsetone.tasks import TASKS

GOAL = Goal(dict.fromkeys(TASKS, "model"), whole=False, retry=False)


@pytest.fixture
def music(tmp_path):
    (tmp_path / "music").mkdir()
    return tmp_path / "music"


@pytest.fixture
def planned(music, tmp_path):
    """A library with a long track and a failed one. Returns a function that plans a scan."""

    def planned(goal=GOAL, cue=None):
        inventory = Inventory(store.db, goal)
        files = {str(path): [Stamp.of(str(path))] for path in sorted(music.rglob("*.*"))}
        if cue:
            files[str(music / "long.flac")] = [replace(Stamp.of(str(music / "long.flac")), cue=cue)]
        stored = inventory.files_below(str(music), str(music))
        return plan(files, stored, inventory, Paths(), excluded=lambda _: False)

    with st.Library(tmp_path / "l.db") as library:
        store = library._store
        analyses = {"long.flac": st.Analysis(seconds=300), "bad.mp3": st.Analysis(error="bad")}
        for name, analysis in analyses.items():
            (music / name).touch()
            audio = store.put_audio(name, analysis, GOAL, whole=False)
            store.db.execute("UPDATE audio SET measures_version = 0")
            stamp = Stamp.of(str(music / name))
            store.put_file(replace(stamp, real=Paths().real(stamp.path)), audio, FileTags())
        yield planned


def reasons(actions):
    return {os.path.basename(read.stamp.path): read.reason for read in actions.reads}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, {}),
        ({"retry": True}, {"bad.mp3": Reason.RETRY}),
        ({"whole": True}, {"long.flac": Reason.EXCERPTS}),
        ({"keys": GOAL.keys | {"emotion": "new"}}, {"long.flac": Reason.OTHER_MODEL}),
    ],
)
def test_only_what_falls_short_of_the_goal_is_read(change, expected, planned):
    actions = planned(replace(GOAL, **change))
    assert (reasons(actions), len(actions.up_to_date)) == (expected, 2 - len(expected))


def test_new_and_changed_files_are_read(planned, music):
    (music / "new.ogg").touch()
    (music / "long.flac").write_text("longer")
    assert reasons(planned()) == {"new.ogg": Reason.NEW, "long.flac": Reason.CHANGED}


def test_the_files_of_a_renamed_folder_are_moved_and_not_read(planned, music):
    music.rename(music.with_name("aside"))
    music.mkdir()
    music.with_name("aside").rename(music / "new")
    actions = planned()
    expected = {str(music / "new" / name): str(music / name) for name in ("bad.mp3", "long.flac")}
    assert (actions.moves, actions.reads) == (expected, [])


@pytest.mark.usefixtures("symlinks")
def test_a_link_to_a_known_file_is_no_new_track(planned, music):
    (music / "a link.flac").symlink_to("long.flac")
    actions = planned()
    assert (actions.reads, len(actions.parts)) == ([], 2)


def test_a_file_that_gains_a_sheet_loses_its_whole_track(planned, music):
    actions = planned(cue=CueTrack(str(music / "a.cue"), 2, FileTags(), start=9))
    assert reasons(actions) == {"long.flac": Reason.NEW}
    assert actions.parts[str(music / "long.flac")] == {2}


@pytest.mark.parametrize("source", fields.Source)
def test_a_new_field_makes_tracks_stale_but_costs_no_new_hash(source, planned):
    fields.FIELDS.append(fields.Field("new", float, source))
    try:
        [read] = (read for read in planned().reads if read.stamp.path.endswith("long.flac"))
    finally:
        fields.FIELDS.pop()
    assert read.reason == Reason.OLD_VERSION
    assert read.stamp.content_hash == (None if source is fields.Source.ANALYSIS else "long.flac")
