"""What the scripts share: a race of jobs on a set number of cores, and rows of Markdown."""

import os
import time
from collections.abc import Callable
from contextlib import suppress

import pyarrow as pa

CORES = sorted(os.sched_getaffinity(0))


def use_cores(count: int) -> None:
    """Confines every thread of this process, and the threads that it starts, to so many cores."""
    for thread in os.listdir("/proc/self/task"):
        with suppress(ProcessLookupError):  # An idle thread may have ended since the listing.
            os.sched_setaffinity(int(thread), CORES[:count])
    pa.set_cpu_count(count)


def race(
    *jobs: Callable[[], object], turns: int = 5, clock: Callable[[], float] = time.perf_counter
) -> list[float]:
    """The shortest time of each job in seconds. The jobs take turns."""
    best = [float("inf")] * len(jobs)
    for _ in range(turns):
        for index, job in enumerate(jobs):
            start = clock()
            job()
            best[index] = min(best[index], clock() - start)
    return best


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print("|---" + "|--:" * (len(names) - 1) + "|")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
