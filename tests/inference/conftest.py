from pathlib import Path

import pytest

from reportgen.core.settings import Settings
from reportgen.inference.runtime.network import Network
from reportgen.readers.datasets import read_dataset

SAMPLE_DATA = Path(__file__).parents[2] / "sample_data"


@pytest.fixture
def fresh_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("REPORTGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "inference"


@pytest.fixture
def inferences(monkeypatch):
    """A list that grows by one for each run of a network."""
    calls, original = [], Network.run

    def run(self, feeds):
        if type(self) is Network:
            calls.append(feeds)
        return original(self, feeds)

    monkeypatch.setattr(Network, "run", run)
    return calls


@pytest.fixture(scope="session")
def aerial():
    return read_dataset(SAMPLE_DATA / "aerial", Settings())


@pytest.fixture(scope="session")
def detector():
    return SAMPLE_DATA / "models" / "v1.onnx"
