"""Times a command in a new process, and watches its memory."""

import contextlib
import os
import subprocess
import time
from dataclasses import dataclass

import psutil

_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float
    peak_bytes: int

    def __str__(self):
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.1f} s of CPU), {self.peak_bytes / 1e9:.2f} GB"


def measured(command, *, cwd=None, env=None):
    """CPU time and memory are those of the process itself, without any that it starts."""
    env = dict(env or os.environ)
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode, so a warm-up must leave it
    start, cpu, peak = time.perf_counter(), 0.0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, cwd=cwd, env=env)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            peak, cpu = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
        time.sleep(_POLL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measurement(time.perf_counter() - start, cpu, peak)
