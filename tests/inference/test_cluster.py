"""A Ray cluster of one node, which talks to nothing but loopback."""

import os
import socket
import sys
import threading
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
import psutil
import pytest

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.inference.image_model import ImageModel
from reportgen.inference.model import load_model
from reportgen.inference.run import scan
from reportgen.inference.scanning import cluster
from reportgen.inference.scanning.examine import Examined, Job
from reportgen.readers.datasets import read_datasets
from tests.command import run
from tests.drawn_scenes import DETECTOR, objects_of, write_small_images
from tools.sample_data.scene import draw_scene
from tools.sample_data.sites import SITES

QUICK = {"no_map": True, "resamples": 100, "no_cache": True, "inference": {"check": False}}


@pytest.fixture(scope="module", autouse=True)
def loopback_only():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system, this keeps Ray to 127.0.0.1.
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        yield patch


@pytest.fixture(scope="module")
def address(loopback_only):
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # Even with the dashboard and statistics off, this process would ask cloud metadata servers where it runs.
    loopback_only.setattr(Node, "start_api_server", lambda *_, **__: None)
    node = {"num_cpus": 2, "num_gpus": 0, "resources": {"TPU": 0}, "node_ip_address": "127.0.0.1"}
    local = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False, "no_monitor": True})
    yield local.address
    local.shutdown()


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    scene = draw_scene(next(iter(SITES)), 1280, 960, 2)
    return write_small_images(tmp_path_factory.mktemp("images"), scene.pixels, objects_of(scene))


@pytest.mark.parametrize("tile", [None, 288])
def test_a_cluster_gives_the_report_of_a_local_run(address, labels, monkeypatch, tile):
    monkeypatch.chdir(labels.parent)  # Relative paths must reach workers that started elsewhere.
    Path("model.onnx").write_bytes(DETECTOR.read_bytes())
    local, spread = (
        reportgen.evaluate(labels.name, "model.onnx", **QUICK, tile=tile, ray=at) for at in (None, address)
    )
    assert local.summary.metrics["map"].value > 0.2
    assert spread.summary == msgspec.structs.replace(
        local.summary, created=spread.summary.created, model=spread.summary.model
    )
    assert spread.report.album == local.report.album


def test_results_own_their_memory_once_the_cluster_is_gone(address, labels):
    settings = Settings(data=(labels,), model=DETECTOR, no_cache=True, ray=address)
    jobs = [Job(0, read_datasets(settings).samples["path"][0], None, predict=True)]
    (answer,) = cluster.examine_on_cluster(jobs, load_model(settings), settings)
    assert answer.result.boxes.flags.owndata and answer.measurements.miniature.flags.owndata


class Stalling(ImageModel):
    """The first worker to run it says who it is, and waits to be killed."""

    def run(self, pictures, boxes=()):
        try:
            with open(self.notes[0], "x") as file:  # noqa: PTH123
                file.write(f"{os.getpid()}\n")
        except FileExistsError:
            return super().run(pictures, boxes)
        threading.Event().wait(120)
        raise AssertionError("The worker was not killed.")


def test_a_killed_worker_costs_nothing_but_time(address, labels, tmp_path):
    settings = Settings(data=(labels,), model=DETECTOR, no_cache=True)
    dataset = read_datasets(settings)
    model, note, finished, killed = load_model(settings), tmp_path / "worker", threading.Event(), []

    def kill_the_worker():
        while not finished.wait(0.05):
            if note.exists() and note.read_text().endswith("\n"):
                worker = psutil.Process(int(note.read_text()))
                assert psutil.Process() in worker.parents()
                worker.kill()
                return killed.append(worker)
        return None

    fields = {name: getattr(model, name) for name in ("kind", "settings", "network", "recipe")}
    everything = np.ones(len(dataset), bool)
    threading.Thread(target=kill_the_worker).start()
    try:
        on_cluster = msgspec.structs.replace(settings, ray=address)
        facts, predictions = scan(
            dataset, on_cluster, Stalling(**fields | {"notes": (str(note),)}, class_source="model"), everything
        )
    finally:
        finished.set()
    local_facts, local_predictions = scan(dataset, settings, model, everything)
    assert killed
    assert predictions.rows.equals(local_predictions.rows)
    assert facts.table.equals(local_facts.table)


def test_a_file_that_only_the_workers_cannot_open_is_no_miss_of_the_model(labels):
    unopened = Examined(Job(0, str(labels), None, predict=True))
    with pytest.raises(InputError, match="same path on every node"):
        cluster._checked([unopened])
    assert cluster._checked([replace(unopened, job=unopened.job._replace(path=f"{labels}.gone"))])


def test_an_address_that_does_not_answer_is_refused(labels, tmp_path):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        port = unheard.getsockname()[1]
        result = run(
            "evaluate", "--data", labels, "--no-map", "-o", tmp_path / "a.html", "--ray", f"127.0.0.1:{port}", status=2
        )
    assert "No Ray cluster answers" in result.output


def test_without_ray_the_error_says_what_to_install(labels, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match="pip install ray"):
        reportgen.evaluate(labels, ray="127.0.0.1:1", **QUICK)
