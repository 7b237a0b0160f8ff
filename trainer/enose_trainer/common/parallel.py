"""Running independent tasks on several cores, with the same results as on one.

On Linux the workers are forked copies of this process. They start in a moment, because they import
nothing and already have the data. Other systems cannot fork safely, so they use joblib's threads.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from enose_trainer.common.threads import one_thread
from enose_trainer.errors import EnoseError

Result = TypeVar("Result")

CAN_FORK = sys.platform == "linux"
MOST_WORKERS = 8
MANY_VALUES = 200_000  # Tasks on this many values are always worth the workers.
WORTHWHILE_S = 1.0
TRIAL_S = 0.1

_inherited: Sequence[Callable[[], Any]] = ()
"""The tasks of this process, if it is a forked worker."""


def run_tasks(tasks: Sequence[Callable[[], Result]], values: int = 0) -> Iterator[Result]:
    """Yield the result of each task, in order. A task must not change anything that others use.

    If the data has few `values`, the first tasks run in this process, and workers start only if
    the others will take long. The environment variable `LOKY_MAX_CPU_COUNT` limits the cores.
    """
    # A worker of the user's own process pool may not start processes.
    cores = 1 if multiprocessing.current_process().daemon else min(cpu_count(), MOST_WORKERS)
    seconds = 0.0
    for done, task in enumerate(tasks):
        left = len(tasks) - done
        is_slow = seconds > TRIAL_S and seconds / done * left > WORTHWHILE_S
        if (workers := min(cores, left)) > 1 and (is_slow or values >= MANY_VALUES):
            in_parallel = _in_processes if CAN_FORK else _in_threads
            yield from map(pickle.loads, in_parallel(tasks[done:], workers))
            return
        started = time.process_time()
        result = pickle.loads(_run(task))
        seconds += time.process_time() - started
        yield result


def _run(task: Callable[[], Any]) -> bytes:
    """The pickled result.

    Pickling can change the layout of an array in memory, and with it the last bits of later sums.
    So every result is pickled, wherever its task runs.
    """
    with one_thread():
        return pickle.dumps(task())


def _in_threads(tasks: Sequence[Callable[[], Any]], workers: int) -> Iterator[bytes]:
    with one_thread():  # The threads share this limit, so none may lift it when its task ends.
        parallel = Parallel(workers, backend="threading", return_as="generator")
        yield from parallel(delayed(_run)(task) for task in tasks)


def _in_processes(tasks: Sequence[Callable[[], Any]], workers: int) -> Iterator[bytes]:
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(workers, context, _start_worker, (tasks,))
    try:
        # `pool.map` would cancel its tasks after Ctrl-C in a way that prints a traceback.
        futures = deque(pool.submit(_run_inherited, index) for index in range(len(tasks)))
        while futures:
            yield futures.popleft().result()
    except BrokenProcessPool:
        raise EnoseError(
            "a worker process was stopped, perhaps because the memory ran out. To work on one "
            "core, set the environment variable LOKY_MAX_CPU_COUNT to 1"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(tasks: Sequence[Callable[[], Any]]) -> None:
    global _inherited
    _inherited = tasks
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends a worker without a traceback.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker would otherwise wait for ever if its parent were killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_inherited(index: int) -> bytes:
    return _run(_inherited[index])
