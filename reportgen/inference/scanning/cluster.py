"""The pass over the image files, spread over a Ray cluster."""

import logging
import os
import socket
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.inference.base import Model
from reportgen.inference.scanning.examine import Examined, Job, examine
from reportgen.system.cache import Cache

MOST_IMAGES_PER_TASK = 64
RETRIES = 5  # of a task whose worker died
_TASKS_PER_CORE = 4  # waiting or running
_CORES_PER_SCENE = 4
_ANSWER_WITHIN_S = 10
_GPU_PROVIDERS = ("cuda", "tensorrt", "rocm", "migraphx")

_loaded: dict[str, Model | None] = {}  # in a worker: the latest run's model, which keeps its session between tasks


def examine_on_cluster(jobs: Sequence[Job], model: Model | None, settings: Settings) -> Generator[Examined, None, None]:
    """An answer per job, in the order that they finish."""
    if callable(settings.model):
        raise InputError("A Python function cannot be sent to a cluster.", "Export it to ONNX.", place="--ray")
    with _connected(settings.ray or "auto") as ray:
        resources = ray.cluster_resources()
        gpus = int((settings.provider or "").lower().startswith(_GPU_PROVIDERS) and model is not None)
        if gpus > resources.get("GPU", 0):
            raise InputError("The cluster has no GPU.", "Add one, or leave --provider out.", place="--ray")
        cores = 1
        if model and model.is_tiled:
            largest_node = max(int(node["Resources"].get("CPU", 0)) for node in ray.nodes() if node["Alive"])
            cores = min(max(largest_node, 1), _CORES_PER_SCENE)
            model = replace(model, threads=cores)  # type: ignore[call-arg]
        waiting_at_most = _TASKS_PER_CORE * max(int(resources.get("CPU", 0)), 1)
        batch = model.batch_size if model else 1
        size = batch * max(min(len(jobs) // waiting_at_most, MOST_IMAGES_PER_TASK) // batch, 1)
        task = ray.remote(num_cpus=cores, num_gpus=gpus, max_retries=RETRIES, max_calls=0)(_examine_all)
        # Inside a list, the model is fetched by the task, and only if its worker does not have it yet.
        run = uuid.uuid4().hex, [ray.put(model)], Settings(inference=settings.inference, no_cache=settings.no_cache)
        unsent = (task.remote(_absolute(jobs[start : start + size]), *run) for start in range(0, len(jobs), size))
        pending: list[Any] = []
        try:
            while pending := pending + list(islice(unsent, waiting_at_most - len(pending))):
                (finished,), pending = ray.wait(pending)
                # Arrays arrive as views of Ray's shared memory, which is gone once we disconnect.
                yield from _checked(deepcopy(ray.get(finished)))
        except ray.exceptions.RayError as error:
            fix = "Check that every node has this version of reportgen, and enough memory. Finished images are cached."
            raise InputError(f"The cluster could not finish: {str(error).strip().splitlines()[-1]}", fix) from error
        finally:
            for unfinished in pending:
                ray.cancel(unfinished)


def _absolute(jobs: Sequence[Job]) -> list[Job]:
    return [job._replace(path=os.path.abspath(job.path)) for job in jobs]  # noqa: PTH100


def _examine_all(jobs: list[Job], run: str, model: list[Any], settings: Settings) -> list[Examined] | str:
    """Runs on a worker. Bad input comes back as its message, since trying again would not help."""
    import cv2
    import ray

    cv2.setNumThreads(1)
    if run not in _loaded:
        _loaded.clear()
        _loaded[run] = ray.get(model[0])
    own = _loaded[run]
    size = own.batch_size if own else 1
    try:
        with Cache(enabled=not settings.no_cache) as cache:
            batches = (jobs[start : start + size] for start in range(0, len(jobs), size))
            return [
                each for part in batches for each in examine(part, model=own, settings=settings.inference, cache=cache)
            ]
    except InputError as error:
        return str(error)


def _checked(answers: list[Examined] | str) -> list[Examined]:
    """A file that only the workers cannot open is a fault of the cluster, and must not count against the model."""
    if isinstance(answers, str):
        raise InputError(answers)
    for answer in answers:
        if answer.hash is None and os.access(answer.job.path, os.R_OK):
            fix = "Mount the images and the model at the same path on every node."
            raise InputError("A node of the cluster cannot open this file.", fix, file=answer.job.path)
    return answers


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    """Ray, connected. A connection that the calling program made is used, and left open."""
    try:
        import ray
    except ImportError:
        raise InputError("Ray is not installed.", "Run: pip install ray", place="--ray") from None
    if ray.is_initialized():
        yield ray
        return
    fix = "Give the HOST:PORT that `ray start --head` printed, or `auto` on a machine of the cluster."
    try:
        if address != "auto":
            # Ray itself would keep trying for many minutes.
            parts = urlsplit(address if "://" in address else f"//{address}")
            if not (parts.hostname and parts.port):
                raise ValueError("it is not HOST:PORT")
            socket.create_connection((parts.hostname, parts.port), timeout=_ANSWER_WITHIN_S).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        raise InputError(f'No Ray cluster answers at "{address}": {error}', fix, place="--ray") from None
    try:
        yield ray
    finally:
        ray.shutdown()
