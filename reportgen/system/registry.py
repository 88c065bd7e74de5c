"""Tables of named parts that import each part on first use."""

from collections.abc import Iterator, Mapping
from pkgutil import resolve_name
from typing import Generic, TypeVar

from reportgen.core.errors import InputError, closest

Part = TypeVar("Part")


class UnknownName(InputError, KeyError):
    """A missing key to code that uses a registry as a mapping, and a message to the user who gave the name."""

    __str__ = Exception.__str__  # KeyError's would quote the message


class Registry(Mapping[str, Part], Generic[Part]):
    """Maps a name to the object at "package.module:attribute", or to the module at "package.module"."""

    def __init__(self, kind: str, locations: Mapping[str, str]) -> None:
        self._kind = kind
        self._locations = dict(locations)

    def __getitem__(self, name: str) -> Part:
        if name not in self._locations:
            raise UnknownName(f'"{name}" is not a known {self._kind}{closest(name, self)}.', f"Use {', '.join(self)}.")
        return resolve_name(self._locations[name])

    def __contains__(self, name: object) -> bool:
        return name in self._locations

    def __iter__(self) -> Iterator[str]:
        return iter(self._locations)

    def __len__(self) -> int:
        return len(self._locations)
