"""Running independent tasks on several cores, with the same results as on one."""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import Parallel, cpu_count, delayed

from enose_trainer.common.threads import one_thread

Result = TypeVar("Result")

MOST_WORKERS = 8  # Each worker takes about 200 MB.
WORTHWHILE_S = 4.0  # Starting the workers takes more than a second.
TRIAL_S = 0.2


def run_tasks(
    function: Callable[..., Result], tasks: Iterable[tuple[Any, ...]], count: int
) -> Iterator[Result]:
    """Yield `function(*task)` for each of the `count` tasks, in order.

    The first tasks run in this process. If they show that the others will take long, those go to
    worker processes. The environment variable `LOKY_MAX_CPU_COUNT` limits the number of cores.
    """
    tasks, workers, seconds = iter(tasks), min(cpu_count(), MOST_WORKERS), 0.0
    for done, task in enumerate(tasks, start=1):
        started = time.process_time()
        # A result is copied as a worker's is. That can change the layout of an array in memory, and
        # with it the order of later sums and their last bits.
        result = pickle.loads(pickle.dumps(_run(function, task)))
        seconds += time.process_time() - started
        yield result
        left = count - done
        if min(workers, left) > 1 and seconds > TRIAL_S and seconds / done * left > WORTHWHILE_S:
            parallel = Parallel(workers, return_as="generator", batch_size=1, max_nbytes=None)
            yield from parallel(delayed(_run)(function, task) for task in tasks)


def _run(function: Callable[..., Result], task: tuple[Any, ...]) -> Result:
    with one_thread():
        return function(*task)
