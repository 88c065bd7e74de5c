"""What `make lint` accepts and refuses in a new script."""

import shutil

import pytest

from reportgen.render import assets
from tools.javascript.check import ROOT, SCRIPTS, UNCHECKED, check_types, lint

SOUND = """\
/** @param {HTMLElement} box */
function listColumns(box) {
  const names = record.columns.filter((column) => state.columns.includes(column.id)).map((column) => column.name);
  const button = html("button", { onclick: () => choose({ page: 0 }) }, counted(names.length, "filter"));
  button.disabled = all("li", box).length === 0;
  fill(box, button);
}
"""


def project_with(folder, script):
    shutil.copytree(ROOT / SCRIPTS, folder / SCRIPTS)
    shutil.copy(ROOT / "biome.json", folder)
    (folder / SCRIPTS / "added.js").write_text(script, newline="\n")
    return folder


def test_a_new_script_may_use_what_the_others_declare(tmp_path):
    project = project_with(tmp_path, SOUND)
    assert lint(project)
    assert check_types(project)


@pytest.mark.parametrize(
    "script",
    [
        SOUND.replace("column.name", "column.title"),
        SOUND.replace("counted(", "uncounted("),
        SOUND.replace("/** @param {HTMLElement} box */\n", ""),
    ],
    ids=["unknown field", "unknown function", "untyped parameter"],
)
def test_a_type_error_in_a_new_script_fails(tmp_path, capfd, script):
    assert not check_types(project_with(tmp_path, script))
    assert "added.js" in capfd.readouterr().out


def test_a_lint_error_in_a_new_script_fails(tmp_path, capfd):
    assert not lint(project_with(tmp_path, SOUND.replace("===", "==")))
    assert "noDoubleEquals" in capfd.readouterr().err


def test_every_script_is_on_the_page_and_every_exemption_has_a_file():
    files = list((ROOT / SCRIPTS).glob("*.js"))
    assert [file.name for file in files if file.read_text(encoding="utf-8") not in assets.scripts()] == []
    assert {file.name for file in files} >= UNCHECKED
