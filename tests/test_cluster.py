"""A real Dask scheduler and two workers, on loopback."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from sparsetone import Library

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("dask"), []

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
        ]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        for _ in range(600):
            if (folder / "scheduler.json").exists() and (folder / "scheduler.json").read_text():
                break
            time.sleep(0.1)
        address = json.loads((folder / "scheduler.json").read_text())["address"]
        for _ in range(2):
            start("worker", address, "--nthreads", "1", "--no-nanny")
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_evaluation_is_the_same_as_a_local_one(cluster, labels, run):
    command = "evaluate", "genre", labels, "--folds", 2, "--set", "max_iter=5", "--format", "jsonl"
    remote, local = run(*command, "--scheduler", cluster[0]), run(*command)
    assert remote.status == 0, remote.err
    assert [row | {"seconds": 0} for row in remote.rows] == [
        row | {"seconds": 0} for row in local.rows
    ]


def test_a_scan_is_the_same_as_a_local_one_though_a_worker_is_lost(cluster, music, tmp_path):
    address, workers = cluster
    shutil.rmtree(music / "folk")

    @contextmanager
    def kill_a_worker_midway(label, total):
        done = iter(range(total))
        yield lambda: next(done) == 3 and workers[0].kill()

    with Library(tmp_path / "remote.db") as remote, Library(tmp_path / "local.db") as local:
        report = remote.scan(music, scheduler=address, progress=kill_a_worker_midway)
        local.scan(music)
        assert workers[0].poll() is not None
        assert (report.analysed, report.failures) == (24, {})
        assert list(remote.tracks()) == list(local.tracks())
