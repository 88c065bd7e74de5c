import gzip
import shutil

import pytest

from reportgen.core.errors import InputError
from reportgen.record import read_report


def test_a_zipped_or_gzipped_report_is_named_for_what_it_is(tmp_path):
    (folder := tmp_path / "artifact").mkdir()
    (folder / "report.html").write_text('<html><meta name="generator" content="reportgen"></html>')
    (tmp_path / "renamed.html").write_bytes(gzip.compress((folder / "report.html").read_bytes(), compresslevel=0))
    shutil.make_archive(folder, "zip", folder)
    for name, kind in (("renamed.html", "gzip"), ("artifact.zip", "zip")):
        with pytest.raises(InputError, match=f"This is a {kind} archive"):
            read_report(tmp_path / name)
