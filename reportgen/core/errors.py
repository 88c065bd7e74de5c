"""The one exception that users see without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """The input cannot be used. The command line prints it and exits with status 2.

    >>> print(InputError('"dgo" is not a known class.', "Correct it.", file="labels.csv", place="row 42"))
    labels.csv, row 42: "dgo" is not a known class.
    Correct it.
    """

    def __init__(self, cause: str, fix: str = "", *, file: object = None, place: str = "") -> None:
        where = ", ".join(str(part) for part in (file, place) if part)
        super().__init__(f"{where + ': ' if where else ''}{cause}\n{fix}".strip())


def closest(word: str, known: Iterable[str]) -> str:
    """A hint for a misspelt name, or nothing.

    >>> closest("dgo", ["cat", "dog"])
    ' (closest: "dog")'
    """
    return "".join(f' (closest: "{match}")' for match in get_close_matches(word, list(known), n=1))
