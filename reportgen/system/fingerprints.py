"""Cache keys that change with the code that computes the value."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

import msgspec

_PACKAGE = Path(__file__).parents[1]


@dataclass(frozen=True)
class Code:
    """What computes a cached value: our files and folders, named from the package's root, and libraries."""

    sources: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()

    def fingerprint(self, *inputs: object) -> str:
        """A key for what this code makes of these inputs, which may be anything that JSON can hold."""
        return hashlib.sha256(self._digest + msgspec.json.encode(inputs)).hexdigest()[:32]

    @cached_property
    def _digest(self) -> bytes:
        digest = hashlib.sha256(" ".join(map(version, self.libraries)).encode())
        for source in (_PACKAGE / name for name in self.sources):
            for file in sorted(source.rglob("*.py")) if source.is_dir() else [source]:
                digest.update(file.read_bytes())
        return digest.digest()
