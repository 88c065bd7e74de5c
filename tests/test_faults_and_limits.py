"""Limits and faults, on real processes under a cap on memory and time."""

import base64
import io
import json
import os
import signal
import struct
import subprocess
import sys
import time
import zlib
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl
import psutil
import pytest
import xlsxwriter

import reportgen
from reportgen.core import limits
from reportgen.record.script_elements import Part, parts_in
from tests.command import QUICK, run
from tests.inference.toys import ULTRALYTICS, coco_dataset, constant_model, noise, padded
from tests.readers.datasets.test_yolo_layout import ALIAS_BOMB
from tests.readers.datasets.writers import picture, put, voc_xml
from tests.workloads import awkward_workload

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs resource limits and process groups")

CAPS = """
import resource
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
if __import__("sys").platform == "linux":  # macOS does not enforce it
    resource.setrlimit(resource.RLIMIT_DATA, (3 << 29, 3 << 29))
"""
FEW_THREADS = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "2")
WORKLOAD = ("--data", "instances.json", "--predictions", "results.json")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("REPORTGEN_CACHE", str(tmp_path / ".cache"))
    return tmp_path


@contextmanager
def started(*arguments, before="", **environment):
    """The command line in a process group of its own. `before` is code that runs first."""
    command = [sys.executable, "-c", f"{before}\nfrom reportgen.cli import main\nmain()", *map(str, arguments)]
    environment = os.environ | FEW_THREADS | {"PYTHONPATH": str(Path(reportgen.__file__).parents[1])} | environment
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def ended(process, status):
    output = process.communicate(timeout=120)[0]
    assert (process.returncode, "Traceback" in output, "panicked" in output) == (status, False, False), output
    return output


def sparse(name, size):
    with Path(name).open("wb") as file:
        file.truncate(size)
    return name


def huge_image():
    data = picture(Path("data/a.png")).read_bytes()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + data[24:29]
    Path("data/a.png").write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    return "--data", "data"


def with_workload(option, name, write):
    awkward_workload(0).write(Path())
    write(Path(name))
    return *WORKLOAD, option, name


def far_cell(path):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "file_name")
        sheet.write("XFD1048576", "stray")


def parquet_of_many_rows():
    """Writing 2**31 rows would take minutes, so the footer only claims them."""
    pl.DataFrame({"key": np.zeros(2**13, int)}).write_parquet(file := io.BytesIO())
    data = file.getvalue()
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    footer = data[start:-8].replace(b"\x16\x80\x80\x01", b"\x16\x80\x80\x80\x80\x10", 1)
    return data[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1"


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


def dataset(name, text):
    picture(Path("data/a.png"))
    put(Path("data", name), text)
    return "--data", Path("data", name) if name.endswith((".json", ".yaml")) else "data"


ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
REFUSALS = {
    "pixels": (huge_image, "250,000,000 pixels"),
    "file size": (lambda: ("--data", sparse("a.json", limits.MAX_FILE_BYTES + 1)), "the limit is"),
    "config size": (lambda: ("--config", sparse("a.toml", limits.MAX_SMALL_FILE_BYTES + 1)), "the limit is"),
    "JSON nesting": (lambda: dataset("a.json", '{"info":' * 1_000_000), "nested more than 64"),
    "XML nesting": (lambda: dataset("a.xml", f"<annotation>{'<a>' * 100_000}{'</a>' * 100_000}</annotation>"), "64"),
    "YAML nesting": (lambda: dataset("data.yaml", "names: " + "[" * 1_000_000), "nest"),
    "TOML nesting": (lambda: ("--config", put(Path("a.toml"), "data = " + "[" * 100_000)), "not valid TOML"),
    "classes": (lambda: dataset("data.yaml", "nc: 999999999999"), "50,000 classes"),
    "class number": (lambda: dataset("a.txt", "999999999999 0.5 0.5 0.1 0.1"), "50,000 classes"),
    "XML entities": (
        lambda: dataset("a.xml", f'<!DOCTYPE annotation [<!ENTITY e0 "x">{ENTITIES}]>{voc_xml("&e10;", [])}'),
        "entities",
    ),
    "YAML aliases": (lambda: dataset("data.yaml", ALIAS_BOMB + "names: *a30"), "names"),
    "YAML tags": (lambda: dataset("data.yaml", "!!python/object/apply:os.mkdir [ran]"), "not describe"),
    "pickled array": (
        lambda: with_workload("--embeddings", "e.npy", lambda path: np.save(path, np.array([Payload()]))),
        "never loaded",
    ),
    "sheet cells": (lambda: with_workload("--metadata", "m.xlsx", far_cell), "50,000,000"),
    "Parquet cells": (
        lambda: with_workload("--metadata", "m.parquet", lambda path: path.write_bytes(parquet_of_many_rows())),
        "1,000,000,000",
    ),
}


# One process takes every case, since starting Python costs more than any of the refusals.
EACH_CASE = """
import json, os, pathlib, sys
from tests.command import run
for folder, arguments in json.loads(sys.argv[1]).items():
    os.chdir(folder)
    pathlib.Path("message").write_text(run(*arguments, status=2).stderr, "utf-8")
sys.exit()
"""


@pytest.fixture(scope="module")
def refused(tmp_path_factory):
    """The folder of each case, with the message that it got."""
    folders, commands = {}, {}
    for case, (write, _) in REFUSALS.items():
        folders[case] = tmp_path_factory.mktemp("refusal")
        with chdir(folders[case]):
            commands[str(folders[case])] = ["evaluate", *map(str, write()), "-o", "report.html", *QUICK]
    with started(json.dumps(commands), before=CAPS + EACH_CASE) as process:
        ended(process, 0)
    return folders


@pytest.mark.parametrize("case", REFUSALS)
def test_input_past_a_limit_is_refused_and_nothing_in_it_runs(case, refused):
    assert REFUSALS[case][1] in (refused[case] / "message").read_text("utf-8")
    assert not (refused[case] / "report.html").exists()
    assert not (refused[case] / "ran").exists()


def with_part(name, part):
    """A real report with one part replaced, and its checksum put right."""
    awkward_workload(0).write(Path())
    run("evaluate", *WORKLOAD, "-o", "report.html", *QUICK)
    html = Path("report.html").read_bytes()
    old = parts_in(html)[name].text
    checksums = [b'"%b":%d' % (name.encode(), zlib.crc32(text)) for text in (old, part.text)]
    Path("report.html").write_bytes(html.replace(old, part.text).replace(*checksums))


def packed_spaces():
    packer, block = zlib.compressobj(wbits=31), b" " * (1 << 24)
    first, again = (packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return Part("gzip", base64.b64encode(first + again * 256))


OVERSIZED = {
    "file": lambda: sparse("report.html", limits.MAX_REPORT_BYTES + 1),
    "JSON": lambda: with_part("summary", packed_spaces()),
    "rows": lambda: with_part("index", Part("parquet", base64.b64encode(parquet_of_many_rows()))),
}


@pytest.mark.parametrize("case", OVERSIZED)
def test_an_oversized_report_is_refused_when_read_back(case):
    OVERSIZED[case]()
    with started("export", "report.html", "--json", "summary.json", before=CAPS) as process:
        assert "the limit of" in ended(process, 2)


# Each says when the run has reached a stage, and slows it there so that a signal arrives in time.
DURING_INFERENCE = """
import itertools, pathlib, time, onnxruntime
calls, real = itertools.count(), onnxruntime.InferenceSession.run
def slow(*arguments, **options):
    if next(calls) > 12:
        pathlib.Path("reached").touch()
        time.sleep(0.3)
    return real(*arguments, **options)
onnxruntime.InferenceSession.run = slow
"""
DURING_THE_MAP = """
import pathlib
from reportgen.system.worker import Worker
real = Worker.submit
def slow(self, function, *arguments):
    if function.endswith(":project"):
        pathlib.Path("reached").touch()
    return real(self, "time:sleep", 100)
Worker.submit = slow
"""
SCENES = ("evaluate", "--data", "data", "--model", "model.onnx", "--resamples", "100")


def write_scenes(folder):
    coco_dataset(folder / "data", [(noise(seed=seed), [(0, 10, 10 + seed % 9, 20, 20)]) for seed in range(60)])
    rows = padded([[10, 10, 30, 30, 0.9, 0]], 300)
    constant_model(folder / "model.onnx", {"output0": rows}, metadata=ULTRALYTICS | {"end2end": True})


@pytest.fixture
def scenes(here):
    write_scenes(here)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The figures of an undisturbed run."""
    with chdir(tmp_path_factory.mktemp("undisturbed")):
        write_scenes(Path())
        return metrics("--no-cache")


def children_on_reaching_the_stage(process):
    deadline = time.monotonic() + 120
    while not Path("reached").exists():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    return psutil.Process(process.pid).children(recursive=True)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def metrics(*options):
    run(*SCENES, "--no-map", "--no-images", "-o", "again.html", "--json", "again.json", *options)
    return json.loads(Path("again.json").read_text())["metrics"]


@pytest.mark.parametrize("stage", [DURING_INFERENCE, DURING_THE_MAP], ids=["inference", "map"])
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM"])
def test_a_stopped_run_leaves_the_old_report_no_process_and_a_sound_cache(scenes, here, expected, stage, stop):
    put(here / "out/report.html", "last week's")
    with started(*SCENES, "-o", "out/report.html", "--json", "out/summary.json", before=stage) as process:
        children = children_on_reaching_the_stage(process)
        # A terminal sends Ctrl-C to the whole group; a job runner signals the one process.
        (os.killpg if stop == "SIGINT" else os.kill)(process.pid, getattr(signal, stop))
        assert "Interrupted" in ended(process, 130)
    assert children
    assert not any(map(is_alive, children))
    assert {path.name: path.read_text() for path in (here / "out").iterdir()} == {"report.html": "last week's"}
    assert not list(here.glob(".cache/**/maps/*"))
    assert metrics() == expected


def test_a_killed_worker_costs_only_its_layout(scenes):
    with started(*SCENES, "-o", "report.html", before=DURING_THE_MAP) as process:
        for worker in children_on_reaching_the_stage(process):
            worker.kill()
        assert "shows PCA instead" in ended(process, 0)
    run("export", "report.html", "--json", "summary.json")


def test_a_full_disk_leaves_the_old_report(here):
    awkward_workload(0).write(here)
    run("evaluate", *WORKLOAD, "-o", "out/report.html", *QUICK)
    before = Path("out/report.html").read_bytes()
    cap = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))"
    with started("evaluate", *WORKLOAD, "-o", "out/report.html", *QUICK, before=cap) as process:
        assert "cannot be written" in ended(process, 2)
    assert [path.read_bytes() for path in Path("out").iterdir()] == [before]


def test_two_runs_at_once_share_a_cache_and_an_output(scenes, expected):
    command = (*SCENES, "--no-map", "-o", "out/report.html", "--json")
    with started(*command, "a.json") as first, started(*command, "b.json") as second:
        assert "without the inference cache" not in ended(first, 0) + ended(second, 0)
    run("export", "out/report.html", "--json", "c.json")
    assert [json.loads(Path(f"{name}.json").read_text())["metrics"] for name in "abc"] == [expected] * 3
    assert os.listdir("out") == ["report.html"]  # noqa: PTH208


def test_a_read_only_dataset_and_home_folder_work(scenes, here):
    """Permissions do not bind root, so the home folder lies below a file, and the dataset is compared."""

    def state():
        return {path: path.stat().st_mtime_ns for path in (here / "data", *here.glob("data/*"))}

    for path in state():
        path.chmod(0o555)
    before, home = state(), str(here / "model.onnx/home")
    (here / "tmp").mkdir()
    folders = {"HOME": home, "XDG_CACHE_HOME": home, "REPORTGEN_CACHE": "", "TMPDIR": str(here / "tmp")}
    with started(*SCENES, "--no-map", "-o", "report.html", **folders) as process:
        ended(process, 0)
    (here / "data").chmod(0o755)
    assert state() == before
    assert not list(here.glob("tmp/reportgen*"))
