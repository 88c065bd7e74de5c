"""How many threads to run."""

import os


def thread_count(*, most: int = 4) -> int:
    """A thread for each core that this process may use. Work in numpy gains little past four."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, most)
