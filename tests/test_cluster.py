"""A real Dask scheduler and two workers, on loopback."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from sparsetone import Library
from sparsetone.storage.cache import FeatureCache
from sparsetone.workers import Workers, in_order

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
        start_worker = partial(start, "worker", address, "--nthreads", "1", "--no-nanny")
        for _ in range(2):
            start_worker()
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=60)
        yield address, processes[1:], start_worker
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_evaluation_is_the_same_as_a_local_one(cluster, labels, run):
    command = "evaluate", "genre", labels, "--folds", 2, "--set", "max_iter=5", "--format", "jsonl"
    remote, local = run(*command, "--scheduler", cluster[0]), run(*command)
    assert remote.status == 0, remote.err
    assert [row["method"] for row in remote.rows] == ["multiscale", "majority"]
    assert [row | {"seconds": 0} for row in remote.rows] == [
        row | {"seconds": 0} for row in local.rows
    ]


def test_an_item_is_timed_from_its_start_and_a_hang_costs_no_worker(cluster):
    with distributed.Client(cluster[0]) as client:
        busy = client.map(time.sleep, [3, 3], pure=False)
        outcomes = Workers(scheduler=cluster[0]).run(
            time.sleep, [0, 600, 0], "", timeout=lambda _: 1
        )
        assert [bool(outcome.error) for outcome in in_order(outcomes)] == [False, True, False]
        both = [client.submit(abs, -1, workers=name, pure=False) for name in client.nthreads()]
        assert [future.result(30) for future in [*busy, *both]] == [None, None, 1, 1]


def test_the_warm_up_runs_in_the_process_that_does_the_work(cluster):
    events = []
    outcomes = Workers(scheduler=cluster[0]).run(
        lambda _: events, [0, 1], "", warm_up=lambda: events.append("warm")
    )
    assert [outcome.value for outcome in outcomes] == [["warm"], ["warm"]]


def test_features_come_back_from_workers_with_caches_of_their_own(
    cluster, labels, run, tmp_path, monkeypatch
):
    # A relative folder is another one on the workers, which run elsewhere.
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(FeatureCache, "default", lambda: FeatureCache(Path("own"), 1e9))
    decoded, get = [], FeatureCache.get
    monkeypatch.setattr(
        FeatureCache, "get", lambda *arguments: get(*arguments) or decoded.append(arguments)
    )
    ran = run("train", "genre", labels, "--method", "mfcc", "-o", "m", "--scheduler", cluster[0])
    assert (ran.status, decoded) == (0, [])


def test_a_scan_is_the_same_as_a_local_one_though_every_worker_is_lost(cluster, music, tmp_path):
    address, workers, start_worker = cluster
    shutil.rmtree(music / "folk")

    @contextmanager
    def kill_workers_midway(label, total):
        done = iter(range(total))
        yield lambda: next(done) == 3 and replace_every_worker()

    def replace_every_worker():
        for worker in workers:
            worker.kill()
        start_worker()

    with Library(tmp_path / "remote.db") as remote, Library(tmp_path / "local.db") as local:
        report = remote.scan(music, scheduler=address, progress=kill_workers_midway)
        local.scan(music)
        assert workers[0].poll() is not None
        assert (report.analysed, report.failures) == (24, {})
        assert list(remote.tracks()) == list(local.tracks())
