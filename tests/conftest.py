import os
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """The folder of real datasets and models. CI has it, so there its absence is a failure."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the real datasets are not at ../shared/data")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests neither read nor fill the user's inference cache, and do not use the user's key."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REPORTGEN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("REPORTGEN_KEY", "the tests' key")
        patch.setattr("reportgen.system.progress.PATIENCE_SECONDS", 3600)  # or a busy machine would add to the output
        yield
