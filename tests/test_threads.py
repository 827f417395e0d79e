import ctypes
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  It brings the BLAS that is watched.
import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from sparsetone import threads
from sparsetone.threads import single_blas_thread, thread_map


def limits():
    return {info["num_threads"] for info in ThreadpoolController().select(user_api="blas").info()}


@pytest.mark.skipif(not limits(), reason="threadpoolctl does not see this BLAS")
def test_the_last_thread_out_lifts_the_limit_that_another_set():
    first, second = single_blas_thread(), single_blas_thread()
    with threadpool_limits(2), ThreadPoolExecutor(1) as one, ThreadPoolExecutor(1) as other:
        one.submit(first.__enter__).result()
        other.submit(second.__enter__).result()
        one.submit(first.__exit__, None, None, None).result()
        assert other.submit(limits).result() == {1}
        other.submit(second.__exit__, None, None, None).result()
        assert limits() == {2}


def test_a_library_with_a_limit_for_each_thread_is_held_on_every_one(monkeypatch):
    class Mkl(threading.local):
        internal_api, num_threads = "mkl", 8

        def set_num_threads(self, count):
            self.num_threads = count

    mkl = Mkl()
    monkeypatch.setattr(threads, "_blas_libraries", lambda _: [mkl])
    assert thread_map(lambda _: mkl.num_threads, range(6), 2) == [1] * 6
    assert mkl.num_threads == 8


@pytest.fixture
def pretend_macos(monkeypatch):
    """Gives a function that puts a stand-in in the place of Apple's Accelerate library."""

    def install(accelerate):
        threads._blas_libraries.cache_clear()
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "darwin")
            patch.setattr(ctypes, "CDLL", lambda _: accelerate)
            patch.setattr(threads, "ThreadpoolController", lambda: no_libraries)
            threads._blas_libraries("scipy.linalg" in sys.modules)

    no_libraries = ThreadpoolController().select(user_api=[])
    yield install
    threads._blas_libraries.cache_clear()


def test_accelerate_is_held_to_one_thread_on_every_thread_and_then_restored(pretend_macos):
    multi_threaded, single_threaded = 0, 1  # The values of Apple's BLAS_THREADING

    class Accelerate(threading.local):
        mode = multi_threaded

        def BLASGetThreading(self):
            return self.mode

        def BLASSetThreading(self, mode):
            self.mode = mode

    accelerate = Accelerate()
    pretend_macos(accelerate)
    assert thread_map(lambda _: accelerate.mode, range(6), 2) == [single_threaded] * 6
    assert accelerate.mode == multi_threaded
    accelerate.mode = single_threaded
    thread_map(abs, range(6), 2)
    assert accelerate.mode == single_threaded


def test_work_runs_where_accelerate_has_no_thread_setting(pretend_macos):
    pretend_macos(object())
    assert thread_map(abs, [-1, -2], 2) == [1, 2]
