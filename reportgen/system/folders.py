"""Where the package keeps its own files."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import platformdirs


def shipped(name: str) -> Path:
    """`templates` or `sample_data`: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def inference_cache() -> Path:
    """Per-image results. REPORTGEN_CACHE moves it."""
    return _writable(Path(os.environ.get("REPORTGEN_CACHE") or platformdirs.user_cache_path("reportgen")) / "inference")


def code_cache() -> Path:
    """Compiled code and script bundles, which hold nothing of the user's."""
    return _writable(platformdirs.user_cache_path("reportgen") / "code")


def settings_folder() -> Path:
    """What outlives the cache."""
    return _writable(platformdirs.user_config_path("reportgen"))


def _writable(folder: Path) -> Path:
    """The folder, or a temporary one when the home folder is read-only."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="reportgen-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
