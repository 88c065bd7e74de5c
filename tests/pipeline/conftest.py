import pytest

from tests.workloads import awkward_workload


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder that holds instances.json and results.json."""
    awkward_workload(0, score_decimals=4).write(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path
