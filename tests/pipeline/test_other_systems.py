"""What differs on Windows, and on machines with little set up."""

import mimetypes
import os
import subprocess
import sys

from PIL import Image

import reportgen
from reportgen.system.folders import shipped

MODEL = shipped("sample_data") / "models" / "v1.onnx"


def test_a_pipe_in_a_narrow_code_page_gets_every_character():
    command = [sys.executable, "-m", "reportgen", "inspect", str(MODEL)]
    done = subprocess.run(command, env=os.environ | {"PYTHONIOENCODING": "cp437"}, capture_output=True, check=True)
    assert "320 × 320" in done.stdout.decode()


def test_a_webp_logo_needs_no_table_of_types_from_the_system(tmp_path, monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", mimetypes.MimeTypes().guess_type)
    Image.new("RGB", (4, 4)).save(tmp_path / "logo.webp")
    output = reportgen.evaluate({"size": [1, 2], "target": [1.5, 2.5]}, logo=tmp_path / "logo.webp", no_map=True)
    assert output.page.logo.startswith("data:image/webp;")
