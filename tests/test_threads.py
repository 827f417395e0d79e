import threading
from concurrent.futures import ThreadPoolExecutor

import numpy  # noqa: F401  It brings the BLAS that is watched.
from threadpoolctl import ThreadpoolController, threadpool_limits

from sparsetone import threads
from sparsetone.threads import single_blas_thread, thread_map


def limits():
    return {info["num_threads"] for info in ThreadpoolController().select(user_api="blas").info()}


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
