import json
import shutil
from contextlib import suppress
from dataclasses import dataclass

import pytest

from sparsetone.cli import main
from sparsetone.datasets.sources import read_sources
from sparsetone.evaluation.collection import write_collection


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARSETONE_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SPARSETONE_LIBRARY", str(tmp_path_factory.mktemp("data") / "library.db"))
        yield


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    """The CSV of 32 synthetic tracks: four styles, each with four artists."""
    return write_collection(tmp_path_factory.mktemp("music"), n_artists=4, seconds=4)


@pytest.fixture(scope="session")
def examples(labels):
    return read_sources([labels], "similarity").examples


@pytest.fixture(scope="session")
def paths(examples):
    return [example.path for example in examples]


@pytest.fixture
def music(labels, tmp_path):
    """A copy of the collection that a test may change."""
    return shutil.copytree(labels.parent, tmp_path / "music")


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(capsys):
    """Run the command line in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Ran(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def symlinks(tmp_path_factory):
    """Skip the test where links cannot be made. Windows needs a privilege, and Wine has none."""
    link = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        link.symlink_to(".")
    if not link.is_symlink():
        pytest.skip("needs symbolic links")
