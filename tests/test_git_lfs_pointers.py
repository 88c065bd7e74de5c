import pytest

import reportgen
from reportgen.core.errors import InputError
from reportgen.imaging.masks import read_mask
from reportgen.inference.runtime.onnx_file import examine_file
from reportgen.record.reading import read_report
from tests.readers.examples import saved

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 12345\n"


def pointer(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return saved(path, POINTER)


@pytest.mark.parametrize("read", [examine_file, read_report, lambda path: read_mask(str(path), name="mask")])
def test_a_pointer_is_named_in_place_of_a_model_report_or_mask(read, tmp_path):
    with pytest.raises(InputError, match="Git LFS pointer"):
        read(pointer(tmp_path / "file"))


@pytest.mark.parametrize("name", ["annotations/instances_val.json", "labels/a.txt"])
def test_a_pointer_is_named_in_place_of_labels(name, tmp_path):
    pointer(tmp_path / "images/a.jpg")
    pointer(tmp_path / name)
    with pytest.raises(InputError, match=f"{name}.*Git LFS pointer"):
        reportgen.evaluate(data=tmp_path)


def test_images_that_are_pointers_are_named_in_the_finding(tmp_path):
    for name in ("cat/a.jpg", "cat/b.jpg", "dog/c.jpg", "dog/d.jpg"):
        pointer(tmp_path / name)
    findings = reportgen.evaluate(data=tmp_path).report.summary.findings
    (finding,) = (each for each in findings if each.code == "unreadable-image")
    assert "Git LFS pointers" in finding.message
