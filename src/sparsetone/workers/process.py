"""Worker processes that run one item at a time, so a crash or a hang can be traced to its item.

The workers are plain subprocesses. The processes of ``multiprocessing`` and loky do not suit: they
cannot start inside a daemon process, they receive Ctrl-C while they load, and killing one of them
breaks the whole pool.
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
_TICK_SECONDS = 0.25  # How often a time limit is checked
_ATTEMPTS = 2  # Something else may have killed a worker, so an item is retried after a crash.
_WORKER_SCRIPT = (
    "import sys; sys.path[:] = sys.argv[1:]; from sparsetone.workers.process import serve; serve()"
)
_ONE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


class ProcessPool:
    """A pool with one worker process for each thread that is calling :meth:`run`.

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
        """Run one item in a worker process. A crash or a timeout becomes the outcome's error.

        Raise ``OSError`` if no worker can start, because that is not the item's fault.
        """
        for _ in range(_ATTEMPTS):
            process = self._take()
            if not process.ready:
                process.ask(self._work, _START_SECONDS)
            if process.ready:
                reply = process.ask(cloudpickle.dumps((index, item)), timeout_seconds)
                if reply is not None:
                    self._idle.append(process)
                    return pickle.loads(reply)  # type: ignore[no-any-return]
            process.kill()
            if process.timed_out:
                break
        if not process.ready and process.timed_out:
            raise OSError(f"a worker process did not start within {_START_SECONDS:.0f} s")
        if not process.ready:
            raise OSError("a worker process could not start")
        if process.timed_out:
            message = f"gave up after {timeout_seconds:.0f} s: the decoder seems to hang"
            return Outcome(index, error=message)
        return Outcome(index, error="the worker process crashed on this track")

    def close(self) -> None:
        """Kill all worker processes."""
        with self._lock:
            self._stop()

    def _take(self) -> "_Process":
        """Return an idle worker, or start a new one."""
        with self._lock:
            if not self._stop.alive:
                raise OSError("the workers have been stopped")
            if self._idle:
                return self._idle.pop()
            self._started.append(_Process())
            return self._started[-1]


class _Process:
    """The parent's handle on one worker process. It is ``ready`` after its first reply."""

    def __init__(self) -> None:
        self.ready = self.timed_out = False
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _WORKER_SCRIPT, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            # A worker prints to standard error, which pythonw and some services do not have.
            stderr=subprocess.DEVNULL if sys.__stderr__ is None else None,
            env=os.environ | _ONE_THREAD_ENVIRONMENT,
            # Only the parent should receive Ctrl-C.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def ask(self, message: bytes, timeout_seconds: float) -> bytes | None:
        """Send a message and return the reply, or None if the process dies or times out."""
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
        if self.timed_out:  # The worker replied just as it was killed, so it cannot be used again.
            return None
        self.ready = True
        return reply

    def kill(self) -> None:
        self._child.kill()
        # A process that is blocked on a dead network mount may never exit.
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(2)
            for pipe in filter(None, [self._child.stdin, self._child.stdout]):
                with suppress(OSError):
                    pipe.close()

    def _watch(self, answered: threading.Event, seconds_left: float) -> None:
        """Kill the process unless ``answered`` is set in time.

        Time is counted in ticks, and not read from the clock. Otherwise a worker would time out
        whenever the parent is suspended for a while.
        """
        while not answered.wait(_TICK_SECONDS):
            seconds_left -= _TICK_SECONDS
            if seconds_left < 0:
                self.timed_out = True
                self._child.kill()
                return


def _kill_all(processes: list[_Process]) -> None:
    for process in processes:
        process.kill()


def keep_freed_memory() -> None:
    """Make glibc keep freed memory for reuse. Call this only in a worker or a command.

    Each segment's analysis allocates several megabytes. Returning them to the system and faulting
    them in again takes a sixth of the time. After one large block has been freed, glibc raises its
    thresholds and keeps such memory.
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
    """Run a worker process until the parent closes the pipe or dies.

    The first message holds the work and warm-up functions. Each later message holds one item.
    """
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
