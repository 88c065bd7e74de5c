"""A program that imports reportgen keeps its own settings."""

import subprocess
import sys

SCRIPT = """
import importlib, os, pkgutil, warnings
import cv2, numba, numpy, polars
from PIL import Image, ImageFile

def state():
    pillow = Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES
    opencv = cv2.getNumThreads(), {name: value for name, value in os.environ.items() if "OPENCV" in name}
    return pillow, opencv, numba.config.CACHE_DIR, numba.njit, numpy.geterr(), list(warnings.filters)

before = state()
for name in ("imaging", "inference", "readers", "system"):
    package = importlib.import_module(f"reportgen.{name}")
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
import reportgen.tasks.objects.kernels
from reportgen.system.batches import in_batches

assert list(in_batches(list, range(3), size=2)) == [0, 1, 2]
assert state() == before, [(was, now) for was, now in zip(before, state()) if was != now]
"""


def test_importing_changes_no_setting_of_pillow_opencv_numba_or_warnings():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
