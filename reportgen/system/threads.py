"""How a process of our own uses the machine."""

import os

OBJECTS_BETWEEN_COLLECTIONS = 200_000  # a run makes millions of objects and hardly a cycle


def thread_count(*, most: int = 4) -> int:
    """A thread for each core that this process may use. Work in numpy gains little past four."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, most)
