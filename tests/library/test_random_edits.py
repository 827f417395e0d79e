"""Whatever is done to a collection, a scan leaves the library that one fresh scan would make."""

import os
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
from mutagen.flac import FLAC
from support import cue_sheet, encode, song

import sparsetone as st
from sparsetone.library import examining, scan
from sparsetone.workers import Workers

FOLDERS = ["A", "N", "[Unsorted]", "Album", "Album/CD1"]
STEMS = ["Harbour", "River", "CDImage", "1"]
TITLES = ["Harbour", "River", "Track 1"]
PATTERNS = ["[Unsorted]", "CD1", "River.*", "*.cue", "A"]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """Takes that sound alike, another encoding of one, an album image, and a file of text."""
    folder = tmp_path_factory.mktemp("sources")
    takes = [song("metal", number, 4) for number in range(3)]
    for number, samples in enumerate(takes):
        encode(folder / f"{number}.flac", samples, "flac", tags={"artist": "A", "title": "River"})
    encode(folder / "quiet.flac", np.pad(0.5 * takes[0], (5000, 0)), "flac")
    encode(folder / "image.flac", np.concatenate([takes[1], song("folk", 0, 8)]), "flac")
    (folder / "text.flac").write_text("not audio")
    return sorted(folder.iterdir())


@pytest.fixture(autouse=True)
def _quick_scans(monkeypatch, analyses={}):  # noqa: B006
    """Scan in this process, and analyse each piece of audio once for all the tests."""
    run, analyse = Workers.run, examining.analyse

    def analyse_once(models, track, **options):
        key = examining._hash_track(track, Collection.marks(track))
        if key not in analyses:
            analyses[key] = analyse(models, track, **options)
        return analyses[key]

    monkeypatch.setattr(examining, "analyse", analyse_once)
    monkeypatch.setattr(scan.Workers, "run", lambda *given, **_: run(*given, isolate=False))


class Collection:
    """A folder of music, and the edits that its owner makes."""

    def __init__(self, root, sources, rng):
        self.root, self.sources, self.rng, self.patterns = root, sources, rng, []
        for folder in FOLDERS:  # An empty folder would count as an unplugged drive.
            (root / folder).mkdir(parents=True)
            (root / folder / "cover.jpg").touch()
        shutil.copy(sources[0], root / "first.flac")
        for _ in range(5):
            self.add()

    @staticmethod
    def marks(track):
        return scan.Stamp.of(os.fspath(track)).marks

    def pick(self, suffix):
        files = sorted(self.root.glob(f"*/**/*{suffix}"))
        return self.rng.choice(files) if files else None

    def new_path(self, suffix):
        return self.root / self.rng.choice(FOLDERS) / (self.rng.choice(STEMS) + suffix)

    def add(self):
        self.write(self.new_path(".flac"), self.rng.choice(self.sources).read_bytes())

    def copy(self):
        if file := self.pick(self.rng.choice([".flac", ".cue"])):
            self.write(self.new_path(file.suffix), file.read_bytes())

    def rename(self):
        if file := self.pick(self.rng.choice([".flac", ".cue"])):
            file.replace(self.new_path(file.suffix))

    def swap_folders(self):
        first, second = (self.root / name for name in self.rng.sample(FOLDERS[:3], 2))
        first.rename(self.root / "aside")
        second.rename(first)
        (self.root / "aside").rename(second)

    def delete(self):
        if file := self.pick(self.rng.choice([".flac", ".cue"])):
            file.unlink()

    def retag(self):
        file = self.pick(".flac")
        if file and file.read_bytes().startswith(b"fLaC"):
            tags = FLAC(file)
            tags.update(artist="A", title=self.rng.choice(TITLES), genre=self.rng.choice(STEMS))
            tags.save()

    def write_sheet(self):
        file = self.pick(".flac") or self.new_path(".flac")
        written = self.rng.choice([file.name, f"{file.stem}.wav", "CDImage.wav"])
        titles = self.rng.sample(TITLES, self.rng.randint(1, 3))
        text = cue_sheet(written, titles, self.rng.choice([2, 4]), self.rng.choice([0, 0, 3]))
        sheet = file.with_name(self.rng.choice([file.stem, "Album"]) + ".cue")
        sheet.write_text(text)
        os.utime(sheet, (0, 0))

    def exclude_or_include(self):
        pattern = self.rng.choice(PATTERNS)
        if pattern in self.patterns:
            self.patterns.remove(pattern)
            return {"include": pattern}
        self.patterns.append(pattern)
        return {"exclude": pattern}

    def write(self, path, content):
        path.unlink(missing_ok=True)
        path.write_bytes(content)

    def edit(self):
        """Make one random edit. Return its name, and the options for the next scan."""
        edits = [self.add, self.copy, self.rename, self.swap_folders, self.delete]
        edits += [self.retag, self.retag, self.write_sheet, self.write_sheet]
        edit = self.rng.choice([*edits, self.exclude_or_include])
        return edit.__name__, edit() or {}


def contents(library):
    """All that a user can see of the files that exist."""
    tracks = [track for track in library.tracks() if not track.missing]
    return {
        "tracks": tracks,
        "failed": [track for track in library.tracks(failed=True) if not track.missing],
        "songs": library.duplicates(),
        "found by words": [
            [replace(t, tags=None) for t in library.tracks(word) if not t.missing]
            for word in ("river", "album")
        ],
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("SPARSETONE_TEST_SEEDS", "4"))))
def test_a_library_always_equals_a_fresh_one(seed, sources, tmp_path):
    collection = Collection(tmp_path / "music", sources, random.Random(seed))
    history, prune = [], seed % 2 == 0
    with st.Library(tmp_path / "kept.db") as kept:
        kept.scan(collection.root, n_jobs=1)
        for _ in range(25):
            name, options = collection.edit()
            history.append(name)
            kept.scan(collection.root, prune=prune, n_jobs=1, **options)
            with st.Library(tmp_path / "fresh.db") as fresh:
                fresh.scan(collection.root, exclude=collection.patterns, n_jobs=1)
                assert contents(kept) == contents(fresh), history
                assert len(kept) == len(fresh) > 0 or not prune
            (tmp_path / "fresh.db").unlink()
