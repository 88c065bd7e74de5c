import pytest

from tests.compare.versions import Version, evaluated


@pytest.fixture(scope="session")
def versions():
    return {
        "old": Version.drawn(0, 0.7),
        "better": Version.drawn(1, 0.9),
        "broken": Version.drawn(2, 0.97, broken="tundra"),
        "equal": Version.drawn(3, 0.7),
    }


@pytest.fixture(scope="session")
def outputs(versions):
    return {name: evaluated(version.workload(), name) for name, version in versions.items()}
