import os
import pickle
import signal
import stat
import subprocess
import sys
import time
from pathlib import Path

import cloudpickle
import pytest

from sparsetone import TrackError
from sparsetone.workers import Workers, in_order, process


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
        work, items, "", timeout=lambda item: 1 if item == "hang" else 60
    )
    results = [outcome.value or outcome.error for outcome in in_order(outcomes)]
    assert [results[i] for i in (0, 2, 4, 5)] == ["A", "B", "no good", "C"]
    assert "crashed" in results[1]
    assert "hang" in results[3]


def test_a_worker_killed_once_costs_nothing(tmp_path):
    def work(item):
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return item

    assert [outcome.value for outcome in Workers(1).run(work, [1, 2], "")] == [1, 2]


def test_each_new_worker_warms_up_once_before_its_first_item():
    events = []

    def work(item):
        if item == "crash":
            os._exit(1)
        events.append(item)
        return events

    outcomes = Workers(1).run(
        work, ["a", "b", "crash", "c"], "", warm_up=lambda: events.append("warm")
    )
    values = [outcome.value for outcome in in_order(outcomes)]
    assert values == [["warm", "a"], ["warm", "a", "b"], None, ["warm", "c"]]


def test_an_error_in_the_warm_up_fails_no_item():
    [outcome] = Workers(1).run(abs, [-3], "", warm_up=lambda: 1 / 0)
    assert outcome.value == 3


def test_a_worker_that_is_too_slow_to_start_fails_no_item(monkeypatch):
    monkeypatch.setattr(process, "_START_SECONDS", 1)
    with pytest.raises(OSError, match="did not start within 1 s"):
        next(Workers(1).run(abs, [-3], "", warm_up=lambda: time.sleep(600)))


def test_a_worker_that_is_killed_just_as_it_becomes_ready_fails_no_item(monkeypatch):
    def kill_once_it_has_answered(worker, answered, seconds):
        answered.wait()
        worker.timed_out = True
        worker.kill()

    monkeypatch.setattr(process._Process, "_watch", kill_once_it_has_answered)
    with pytest.raises(OSError, match="did not start"):
        next(Workers(1).run(abs, [-3], ""))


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


def test_predicting_works_inside_a_pool_and_with_no_programs_on_the_path(paths):
    code = f"""
import multiprocessing, sparsetone
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(len(pool.apply(sparsetone.load("starter:genre").predict, [{paths[:2]!r}])))
"""
    command, bare = [sys.executable, "-c", code], os.environ | {"PATH": ""}
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120, env=bare)
    assert (ran.stdout, "Traceback" in ran.stderr) == ("2\n", False)


@pytest.mark.parametrize("isolate", [True, False])
def test_a_bug_shows_its_traceback_on_request(isolate, monkeypatch, caplog):
    def faulty_work(item):
        return {}[item]

    def attempt():
        [outcome] = Workers(1).run(faulty_work, ["key"], "", isolate=isolate)
        return outcome.error, "in faulty_work" in caplog.text

    assert attempt() == ("KeyError: 'key'", False)
    monkeypatch.setenv("SPARSETONE_TRACEBACK", "1")
    assert attempt() == ("KeyError: 'key'", True)


def test_workers_get_one_thread_of_any_blas_and_may_print(monkeypatch):
    def work(name):
        return print("noise") or os.environ[name]

    names = ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"]
    for name in names:
        monkeypatch.setenv(name, "8")
    assert [outcome.value for outcome in Workers(1).run(work, names, "")] == ["1"] * 3


def test_a_worker_has_the_null_device_as_its_standard_input():
    """On Windows, importing NumPy hangs while another thread reads the pipe of standard input."""

    def is_character_device(descriptor):  # The null device is one, and a pipe is not.
        return stat.S_ISCHR(os.fstat(descriptor).st_mode)

    assert [outcome.value for outcome in Workers(1).run(is_character_device, [0], "")] == [True]


def test_every_byte_reaches_a_worker_and_comes_back():
    """In text mode, Windows would change line ends and stop at Ctrl-Z."""
    content = bytes(range(256)) + b"\r\n"
    [outcome] = Workers(1).run(lambda item: item[::-1], [content], "")
    assert outcome.value == content[::-1]


def run_without_standard_streams(work, tmp_path):
    """The value of ``work(None)`` in a worker of a program that has no console."""
    (tmp_path / "work.pickle").write_bytes(cloudpickle.dumps(work))
    code = """
import pathlib, pickle
from sparsetone.workers import Workers
work = pickle.loads(pathlib.Path("work.pickle").read_bytes())
[outcome] = Workers(1).run(work, [None], "", timeout=lambda _: 20)
pathlib.Path("outcome.pickle").write_bytes(pickle.dumps(outcome))
"""
    if os.name == "nt":
        pythonw = Path(sys.executable).with_name("pythonw.exe")
        # With no handles given, the new process gets none.
        startup = subprocess.STARTUPINFO(dwFlags=subprocess.STARTF_USESTDHANDLES)
        subprocess.run([pythonw, "-c", code], cwd=tmp_path, startupinfo=startup, check=True)
    else:
        command = ["sh", "-c", '"$0" -c "$1" <&- >&- 2>&-', sys.executable, code]
        subprocess.run(command, cwd=tmp_path, check=True)
    outcome = pickle.loads((tmp_path / "outcome.pickle").read_bytes())
    assert outcome.error is None
    return outcome.value


def test_work_may_print_in_a_program_with_no_standard_streams(tmp_path):
    def work(_):
        print("noise", flush=True)
        return os.write(2, b"noise")

    assert run_without_standard_streams(work, tmp_path) == len(b"noise")


@pytest.mark.skipif(os.name != "nt", reason="only Windows has standard handles")
def test_the_standard_handles_follow_the_descriptors_under_pythonw(tmp_path):
    def work(_):
        import _winapi
        import msvcrt

        return [
            _winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE) == msvcrt.get_osfhandle(0),
            _winapi.GetStdHandle(_winapi.STD_OUTPUT_HANDLE) == msvcrt.get_osfhandle(1),
            stat.S_ISCHR(os.fstat(0).st_mode),
        ]

    assert run_without_standard_streams(work, tmp_path) == [True, True, True]


def test_a_busy_worker_ends_when_its_parent_is_killed():
    code = """
import time
from sparsetone.workers import Workers
def work(seconds):
    print("busy", flush=True)
    time.sleep(seconds)
list(Workers(1).run(work, [120], ""))
"""
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE) as parent:
        assert parent.stderr.readline().strip() == b"busy"
        parent.kill()
        assert parent.communicate(timeout=60)[1] == b""  # The worker would hold stderr open.


@pytest.mark.skipif(os.name != "posix", reason="sends signals to a process group")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
@pytest.mark.parametrize("delay", [0.03, 0.15, 1])
def test_a_stopped_parent_leaves_no_worker_and_no_traceback(stop, delay):
    code = """
import signal, time
from sparsetone.workers import Workers
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    print(flush=True)
    list(Workers(2).run(time.sleep, [600] * 4, ""))
except KeyboardInterrupt:
    pass
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as parent:
        parent.stdout.readline()
        time.sleep(delay)
        os.killpg(parent.pid, getattr(signal, stop))
        assert parent.communicate(timeout=60) == (b"", b"")  # Any worker would hold stderr open.
