"""Worker processes that each take one item at a time, so that a crash or a hang names its cause.

They are plain subprocesses. Those of ``multiprocessing`` and loky cannot start inside a daemon,
catch Ctrl-C while they load, and cannot be killed one at a time without breaking their pool.
"""

import ctypes
import os
import pickle
import queue
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any, BinaryIO

import cloudpickle

from sparsetone.workers.outcomes import Outcome, attempt

_START_SECONDS = 900  # A first start compiles the kernels, perhaps on a slow and busy machine.
_TICK_SECONDS = 0.25
_BOOT = (
    "import sys; sys.path[:] = sys.argv[1:]; from sparsetone.workers.process import serve; serve()"
)
_ONE_THREAD = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class ProcessPool:
    """Runs work in a process for each thread that calls :meth:`run`.

    ``work`` is a pickled pair: the function for each item, and a warm-up function or None.
    """

    def __init__(self, work: bytes) -> None:
        self._work = work
        self._idle: list[_Process] = []
        self._started: list[_Process] = []
        self._lock = threading.Lock()
        self._stop = weakref.finalize(self, _kill_all, self._started)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return ProcessPool, (self._work,)

    def run(self, index: int, item: Any, timeout_seconds: float) -> Outcome[Any]:
        """Do one item. A worker may be killed from outside, so a crash gets a second chance.

        A worker that cannot start says nothing about the item, so that raises ``OSError``.
        """
        for _ in range(2):
            process = self._take()
            ready = process.ready or process.ask(self._work, _START_SECONDS) is not None
            reply = ready and process.ask(cloudpickle.dumps((index, item)), timeout_seconds)
            if reply:
                self._idle.append(process)
                return pickle.loads(reply)  # type: ignore[no-any-return]
            process.kill()
            if process.timed_out:
                break
        if not ready and process.timed_out:
            raise OSError(f"a worker process did not start within {_START_SECONDS:.0f} s")
        if not ready:
            raise OSError("a worker process could not start")
        hung = f"gave up after {timeout_seconds:.0f} s: the decoder seems to hang"
        crashed = "the worker process crashed on this track"
        return Outcome(index, error=hung if process.timed_out else crashed)

    def close(self) -> None:
        with self._lock:
            self._stop()

    def _take(self) -> "_Process":
        with self._lock:
            if not self._stop.alive:
                raise OSError("the workers have been stopped")
            if self._idle:
                return self._idle.pop()
            self._started.append(_Process())
            return self._started[-1]


class _Process:
    def __init__(self) -> None:
        self.ready = self.timed_out = False
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _BOOT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A worker prints to standard error, which pythonw and some services do not have.
            stderr=subprocess.DEVNULL if sys.__stderr__ is None else None,
            env=os.environ | _ONE_THREAD,
            # Ctrl-C is for the parent alone.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def ask(self, message: bytes, timeout_seconds: float) -> bytes | None:
        """The reply to a message, or None if the process dies or has to be killed."""
        assert self._child.stdin
        assert self._child.stdout
        answered = threading.Event()
        watcher = threading.Thread(
            target=self._watch, args=(answered, timeout_seconds), daemon=True
        )
        watcher.start()
        try:
            pickle.dump(message, self._child.stdin)
            self._child.stdin.flush()
            reply: bytes = pickle.load(self._child.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            return None
        finally:
            answered.set()
        watcher.join()
        if self.timed_out:  # It replied just as it was killed, so it must not get another item.
            return None
        self.ready = True
        return reply

    def kill(self) -> None:
        self._child.kill()
        with suppress(subprocess.TimeoutExpired):  # A dead network mount can hold it for ever.
            self._child.wait(2)
            for pipe in filter(None, [self._child.stdin, self._child.stdout]):
                with suppress(OSError):
                    pipe.close()

    def _watch(self, answered: threading.Event, seconds_left: float) -> None:
        """Count ticks and not the clock, so that a suspended parent blames no worker."""
        while not answered.wait(_TICK_SECONDS):
            if (seconds_left := seconds_left - _TICK_SECONDS) < 0:
                self.timed_out = True
                self._child.kill()
                return


def _kill_all(processes: list[_Process]) -> None:
    for process in processes:
        process.kill()


def keep_freed_memory() -> None:
    """For a process of our own: have glibc keep the megabytes that each segment's analysis needs.

    Freeing one large block does that. Returning and faulting them in again is a sixth of the time.
    """
    bytes(30 << 20)


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Move the parent's two pipes off standard input and output, and return them."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # On Windows, NumPy's and SciPy's libraries inspect standard input as they load. That hangs
    # while another thread reads the same pipe: https://github.com/numpy/numpy/issues/24290
    with open(os.devnull, "rb") as null_device:
        os.dup2(null_device.fileno(), 0)
    os.dup2(2, 1)  # Whatever the work prints must not reach the replies.
    if sys.platform == "win32":
        import msvcrt

        # Windows has its own record of the standard streams. Under pythonw, dup2 closes the old
        # handles but does not update that record.
        streams = {0: subprocess.STD_INPUT_HANDLE, 1: subprocess.STD_OUTPUT_HANDLE}
        for descriptor, stream in streams.items():
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(descriptor))
            ctypes.windll.kernel32.SetStdHandle(stream, handle)
    return requests, replies


def serve() -> None:
    """A worker's life: take the work, then items, until the parent closes the pipe or dies."""
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    requests, replies = _take_pipes()

    def listen() -> None:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(requests))
        os._exit(0)

    def reply(content: bytes) -> None:
        try:
            pickle.dump(content, replies)
            replies.flush()
        except OSError:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    work, warm_up = pickle.loads(messages.get())
    keep_freed_memory()
    if warm_up is not None:
        with suppress(Exception):  # If the work has the same error, each item will report it.
            warm_up()
    reply(b"ready")
    while True:
        reply(cloudpickle.dumps(attempt(work, *pickle.loads(messages.get()))))
