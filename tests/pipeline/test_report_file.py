"""What the HTML file holds, and what it must not."""

import getpass
import io
import json
import re
import shutil
import socket
from collections import Counter
from xml.etree import ElementTree

import polars as pl
import pytest
from PIL import Image

import reportgen
from reportgen.record.script_elements import parts_in
from reportgen.system.folders import shipped
from tests.browser import browser, visit  # noqa: F401
from tests.command import QUICK, run
from tests.workloads import awkward_workload

AERIAL, MODEL = shipped("sample_data") / "aerial", shipped("sample_data") / "models/v2.onnx"
PICTURE_DATA = r'[",](/9j/|UklGR|iVBORw0KGgo)'  # JPEG, WebP or PNG in base64
AWKWARD_NAMES = ("</script><b>x", "=1+1", "a|b", "猫", "café")


def sample_report(**options):
    return reportgen.evaluate(AERIAL, MODEL, reducer="pca", resamples=100, **options)


def all_text(html):
    """The page and every part of it, unpacked."""
    parts = parts_in(html.encode()).values()
    unpacked = (
        str(part.as_table().rows()) if part.encoding == "parquet" else part.as_json().decode() for part in parts
    )
    return "\n".join([html, *unpacked])


@pytest.fixture(scope="module")
def full():
    return sample_report()


def test_a_report_reads_back_as_it_was_written(full, tmp_path):
    written, read = full.report, reportgen.load(full.save(tmp_path / "report.html")).report
    assert (read.summary, read.page, read.album) == (written.summary, written.page, written.album)
    assert read.samples.equals(written.samples)
    assert (read.outcomes.classes, read.outcomes.rules) == (written.outcomes.classes, written.outcomes.rules)
    assert all(read.outcomes.tables[name].equals(table) for name, table in written.outcomes.tables.items())
    assert (read.embedding.codes == written.embedding.codes).all()
    assert read.embedding.coordinates == pytest.approx(written.embedding.coordinates)


@pytest.mark.parametrize("megabytes", [2, 4])
def test_a_smaller_budget_takes_pictures_away_and_changes_no_number(full, megabytes):
    small = sample_report(max_size=f"{megabytes}MB")
    assert 0.9e6 * megabytes < len(small.html.encode()) <= 1e6 * megabytes < len(full.html.encode()) <= 10e6
    assert (small.summary.metrics, small.summary.slices) == (full.summary.metrics, full.summary.slices)
    assert small.report.album.pictures


def test_results_that_exceed_the_budget_are_written_whole_and_the_page_says_so(full):
    tiny = sample_report(max_size="100kB")
    assert tiny.report.outcomes.tables["detections"].equals(full.report.outcomes.tables["detections"])
    assert "exceed the size budget" in tiny.html


def test_no_images_leaves_no_pixels(full):
    output = sample_report(no_images=True)
    assert output.report.album.pictures == ()
    assert not re.search(PICTURE_DATA, all_text(output.html))
    assert re.search(PICTURE_DATA, full.html)


def test_a_report_holds_no_path_user_host_or_exif(tmp_path):
    data = shutil.copytree(AERIAL, tmp_path / "secret-folder/aerial", ignore=shutil.ignore_patterns("*train*"))
    exif = Image.Exif()
    exif[0x013B] = "secret-photographer"
    for path in sorted(data.glob("test/*.jpg"))[:20]:
        Image.open(path).save(path, exif=exif)
    next(data.glob("val/*.jpg")).write_bytes(b"cut short")
    model = shutil.copy(MODEL, data.parent)
    output = reportgen.evaluate(data, model, metadata=data / "metadata.csv", reducer="pca", resamples=100)
    text = all_text(output.html) + output.to_markdown() + json.dumps(output.to_dict())
    assert "unreadable-image" in text
    assert not [
        word
        for word in ("secret-", str(tmp_path), f"/{getpass.getuser()}/", f'"{socket.gethostname()}"')
        if word in text
    ]
    assert not any(Image.open(io.BytesIO(picture.data)).getexif() for picture in output.report.album.pictures)


def test_awkward_class_names_stay_the_same_text_everywhere(here, visit):  # noqa: F811
    workload = awkward_workload(2, score_decimals=3)
    for category, name in zip(workload.truth["categories"], AWKWARD_NAMES, strict=True):
        category["name"] = name
    output = reportgen.evaluate(**workload.write(here), no_map=True, resamples=100, output="report.html")
    opened = visit(here / "report.html")
    opened.assert_sound()
    cells = opened.page.locator("#classes table").last.locator("tbody tr > :first-child").all_text_contents()
    assert sorted(cell.strip() for cell in cells) == sorted(AWKWARD_NAMES)
    assert opened.page.locator("b", has_text="x").count() == 0
    assert "<b>" not in output.to_markdown().replace("\\<", "")
    reportgen.export("report.html", tables="tables")
    assert pl.read_csv(here / "tables/classes.csv")["name"].to_list() == [
        f"'{name}" if name.startswith("=") else name for name in AWKWARD_NAMES
    ]


def test_three_slider_positions_show_the_figures_of_runs_at_those_thresholds(here, visit):  # noqa: F811
    def report(name, *options):
        run("evaluate", "--data", "instances.json", "--predictions", "results.json", *QUICK, "-o", name, *options)
        return visit(here / name).page

    def shown(page):
        figures = page.locator("#threshold .figures :is(.value, .interval)").all_text_contents()
        matrix = page.locator("#confusion [data-chart] .mark-text text").all_text_contents()
        assert figures
        assert matrix
        return figures, sorted(matrix), page.locator("#classes table").nth(1).text_content()

    page = report("base.html")
    steps = (
        next(section for section in reportgen.load("base.html").page.sections if section.id == "threshold")
        .blocks[0]
        .steps
    )
    seen = []
    for threshold in (0.1, 0.5, 0.85):
        page.locator("#threshold input[type=range]").fill(str(steps.index(threshold)))
        page.locator("#confusion").scroll_into_view_if_needed()  # a chart out of sight waits
        page.wait_for_timeout(1000)
        seen.append(shown(page))
        assert seen[-1] == shown(report("fixed.html", "--threshold", threshold))
    assert seen[0] != seen[1] != seen[2]


def test_the_dataset_report_of_hituav_equals_a_direct_count_of_its_files(shared):
    root = shared / "hituav"
    summary = reportgen.evaluate(root, reducer="pca").to_dict()
    for split in ("train", "val", "test"):
        stems = (root / f"ImageSets/Main/{split}.txt").read_text().split()
        files = (ElementTree.parse(root / "Annotations" / f"{stem.removesuffix('.jpg')}.xml") for stem in stems)
        counts = Counter(name.text for file in files for name in file.findall("object/name"))
        assert summary["dataset"]["splits"][split] == len(stems)
        assert {name: count for name, count in summary["dataset"]["labels_by_split"][split].items() if count} == counts
    assert (summary["dataset"]["samples"], summary["dataset"]["objects"], summary["metrics"]) == (200, 2408, {})


@pytest.mark.parametrize(("data", "model"), [("roboflow_packages", None), ("coco250", "models/yolox_nano.onnx")])
def test_real_data_gives_a_sound_page_under_10_mb(shared, tmp_path, visit, data, model):  # noqa: F811
    output = reportgen.evaluate(shared / data, model and shared / model, reducer="pca", output=tmp_path / "report.html")
    assert (tmp_path / "report.html").stat().st_size < 10e6
    assert not [finding for finding in output.summary.findings if (finding.code, finding.severity) == ("setup", "high")]
    visit(tmp_path / "report.html").assert_sound()
