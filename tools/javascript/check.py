"""Lints (Biome) and type-checks (TypeScript, from JSDoc) the page's scripts: `python -m tools.javascript.check`.

A page joins its scripts into one scope, so each may use what another declares, with no import. TypeScript is shown
them all for that reason, and it, not Biome, looks for unused variables. `--fix` applies Biome's safe fixes first.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
SCRIPTS = Path("templates/js")

# Older than the checks. Every other script is checked; add none to this list.
UNCHECKED = frozenset(
    {
        "charts.js",
        "data.js",
        "dom.js",
        "explorer.js",
        "galleries.js",
        "lightbox.js",
        "main.js",
        "map.js",
        "overlays.js",
        "pictures.js",
        "selections.js",
        "shapes.js",
        "state.js",
        "tables.js",
        "threshold.js",
        "trajectories.js",
    }
)


def lint(root, *, fix=False):
    """Whether the scripts pass."""
    checked = [SCRIPTS / path.name for path in (root / SCRIPTS).glob("*.js") if path.name not in UNCHECKED]
    options = ["--error-on-warnings", *(["--write"] if fix else [])]
    return not checked or _passes("biome", "check", *options, *checked, folder=root)


def check_types(root):
    """Whether the scripts pass. It works on copies, since only a comment in a file can exempt that file."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("tsconfig.json", "unchecked.d.ts"):
            shutil.copy(HERE / name, scratch)
        for copy in shutil.copytree(root / SCRIPTS, Path(scratch) / SCRIPTS).iterdir():
            if copy.name in UNCHECKED:
                copy.write_bytes(b"// @ts-nocheck\n" + copy.read_bytes())
        return _passes("tsc", folder=scratch)


def _passes(tool, *arguments, folder):
    program = shutil.which(tool, path=ROOT / "node_modules/.bin") or sys.exit(f"{tool} is missing: run `make lint`.")
    return subprocess.run([program, *arguments], cwd=folder).returncode == 0


if __name__ == "__main__":
    results = lint(ROOT, fix="--fix" in sys.argv), check_types(ROOT)
    sys.exit(not all(results))
