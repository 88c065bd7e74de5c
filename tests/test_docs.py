"""The manual's commands run, its links lead somewhere, and it lists every option and finding."""

import re
import shlex
import shutil
import sys
from importlib.metadata import EntryPoint
from pathlib import Path
from types import ModuleType

import pytest

import reportgen
from reportgen.analysis import running
from reportgen.cli import main
from tests.command import run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def commands(page, language):
    lines = (line for block in blocks(page, language) for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("reportgen ")]


@pytest.fixture
def clone(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    (tmp_path / "reportgen.toml").write_text("reducer = 'pca'\nresamples = 100\n")  # for speed
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_readme_quotes_what_its_opening_example_prints(clone):
    (clone / "reportgen.toml").write_text("reducer = 'pca'\n")  # the quoted interval needs every resample
    *evaluations, diff = commands(ROOT / "README.md", "sh")[:3]
    for arguments in evaluations:
        run(*arguments)
    printed = run(*diff, status=1).output.splitlines()
    opening = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## ")[0]
    quoted = re.findall(r"^> (.+)", opening, re.MULTILINE)
    assert quoted
    assert [line for line in quoted if line not in printed] == []


def test_the_commands_of_the_detection_guide_run(clone):
    listed = commands(ROOT / "docs/detection.md", "sh")
    for arguments in listed:
        run(*arguments, status=int("--fail-on-regression" in arguments))
    assert {arguments[0] for arguments in listed} >= {"evaluate", "diff"}
    assert (clone / "diff.html").exists()


def test_the_python_examples_run(clone, monkeypatch):
    module = ModuleType("my_team_sections")
    for block in blocks(ROOT / "docs/python.md", "python"):
        exec(block, vars(module))
    assert module.change.summary.verdict == "mixed"
    assert module.report.summary.metrics["rmse"].value == pytest.approx(20, rel=0.15)
    assert (clone / "map.html").exists()

    monkeypatch.setitem(sys.modules, module.__name__, module)
    plugin = EntryPoint("Images per split", f"{module.__name__}:analyse", running.PLUGIN_GROUP)
    monkeypatch.setattr(running, "entry_points", lambda group: [plugin] if group == plugin.group else [])
    assert "The largest split has" in reportgen.evaluate("sample_data/aerial", no_map=True).html


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_other_command_is_one_that_the_program_takes(page):
    for name, *arguments in commands(page, r"(?:sh|bash|console|text)"):
        known = {option for parameter in main.commands[name].params for option in parameter.opts}
        assert {word.strip("[]()").split("=")[0] for word in arguments if re.match(r"[\[(]?--?[a-z]", word)} <= known


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_option_is_in_the_reference():
    reference = (ROOT / "docs/options.md").read_text(encoding="utf-8")
    options = {name for command in main.commands.values() for parameter in command.params for name in parameter.opts}
    assert [name for name in options if name.startswith("--") and f"`{name}" not in reference] == []


def test_every_finding_code_is_explained():
    sources = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "reportgen").rglob("*.py"))
    guide = (ROOT / "docs/reading-the-report.md").read_text(encoding="utf-8")
    codes = set(re.findall(r'\b[Ff]inding\(\s*"([a-z-]+)"', sources))
    assert len(codes) > 10
    assert [code for code in codes if f"`{code}`" not in guide] == []
