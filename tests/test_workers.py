import os
import signal
import subprocess
import sys
import time

import pytest

from sparsetone import TrackError
from sparsetone.workers import Workers, in_order


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_crash_a_hang_and_an_error_each_fail_one_item(n_jobs):
    def work(item):
        if item == "crash":
            os.kill(os.getpid(), signal.SIGTERM)
        if item == "hang":
            time.sleep(600)
        if item == "bad":
            raise TrackError("no good")
        return item.upper()

    items = ["a", "crash", "b", "hang", "bad", "c"]
    outcomes = Workers(n_jobs).run(
        work, items, "", patience=lambda item: 1 if item == "hang" else 60
    )
    found = [outcome.value or outcome.error for outcome in in_order(outcomes)]
    assert [found[i] for i in (0, 2, 4, 5)] == ["A", "B", "no good", "C"]
    assert "crashed" in found[1]
    assert "hang" in found[3]


def test_a_worker_killed_once_costs_nothing(tmp_path):
    def work(item):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return item

    assert [outcome.value for outcome in Workers(1).run(work, [1, 2], "")] == [1, 2]


@pytest.mark.parametrize("as_script", [True, False])
def test_spawn_needs_no_main_guard_and_no_main_file(as_script, paths, tmp_path):
    """A notebook, like ``python -c``, has no file that a worker could import again."""
    code = f"""
import multiprocessing, sparsetone
multiprocessing.set_start_method("spawn")
print(len(sparsetone.load("starter:genre").set_params(n_jobs=2).predict({paths[:3]!r})))
"""
    (tmp_path / "script.py").write_text(code)
    command = [tmp_path / "script.py"] if as_script else ["-c", code]
    assert subprocess.check_output([sys.executable, *command], text=True, timeout=120) == "3\n"
