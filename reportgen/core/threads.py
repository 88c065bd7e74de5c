"""How many threads to run."""

import os


def thread_count(*, most: int) -> int:
    """A thread for each core that this process may use, which only Linux can say."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, most)
