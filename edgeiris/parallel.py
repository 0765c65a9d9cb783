"""Independent jobs on all cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import islice
from typing import TypeVar

from edgeiris.runtime import thread_count, work_alone

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def in_parallel(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
    """Like `map`, in threads. Only a few jobs run ahead, so memory stays flat and Ctrl-C is quick."""
    if thread_count() == 1:
        yield from map(work, jobs)
        return
    running: deque[Future[Outcome]] = deque()
    for job in jobs:
        running.append(_pool(os.getpid()).submit(work, job))
        if len(running) > 4 * thread_count():
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """One for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(thread_count(), "edgeiris", initializer=work_alone)


def batches(items: Iterable[Job], size: int) -> Iterator[list[Job]]:
    """So many at a time."""
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch
